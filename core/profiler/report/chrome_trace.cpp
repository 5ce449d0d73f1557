#include "feedscope/report/chrome_trace.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "feedscope/report/json_text.h"

namespace feedscope {
namespace {

using Microseconds = std::int64_t;

// Worker w has lane kFirstWorker + w, which puts the copy stream's before them. A pause may lie within a
// step, so pauses have a lane of their own.
constexpr int kLoop = 1;
constexpr int kFirstWorker = 3;
constexpr int kPauses = 1'000'000;

Microseconds from_seconds(double seconds) {
    return std::llround(seconds * 1e6);
}
Microseconds from_ms(double ms) {
    return std::llround(ms * 1e3);
}

class TraceWriter {
public:
    // Processes count from 1.
    TraceWriter(std::ostream& out, const RunInfo& info, std::int64_t process)
        : out_(out), process_(process), is_watched_(info.is_watched()) {
        const std::string rank = info.world_size > 1 ? fmt::format(", rank {}", info.rank) : "";
        const std::string name = fmt::format("{} on {}{}", info.name, info.device, rank);
        emit({{"ph", "M"}, {"name", "process_name"}, {"args", {{"name", name}}}}, process == 1 ? "" : ",");
    }

    void add_step(const StepRecord& step, const std::vector<Span>& spans) {
        // On a GPU the host asks for batches ahead of the device, whose times these are.
        const Microseconds asked = std::max(from_seconds(step.start_s), loop_free_at_);
        const Microseconds fed = asked + from_ms(step.wait_ms);
        loop_free_at_ = fed + from_ms(step.compute_ms);
        Json about{{"step", step.step}, {"epoch", step.epoch}, {"paused", step.paused}};
        slice(kLoop, "wait", asked, fed, about);
        if (step.sync_ms > 0) about["sync_ms"] = step.sync_ms;
        slice(kLoop, "compute", fed, loop_free_at_, about);

        const Microseconds requested = from_seconds(step.requested_s);
        Json batch{{"ph", "b"},
                   {"cat", "prefetch"},
                   {"name", "batch in flight"},
                   {"id", ((process_ - 1) << 40) + step.step},
                   {"tid", kLoop},
                   {"ts", requested}};
        Json ready = batch;
        batch["args"] = {{"step", step.step}, {"served", by_name(kTiers, step.served)}};
        ready.update({{"ph", "e"}, {"ts", requested + from_ms(step.latency_ms)}});
        emit(std::move(batch));
        emit(std::move(ready));

        for (const Span& span : spans) add_span(step.step, span);
        counter("queue depth", asked, {{"batches", step.queue_depth}});
        if (step.loss && std::isfinite(*step.loss))
            counter("loss", loop_free_at_, {{"of the step", *step.loss}});
    }

    void add_occupancy(const OccupancyRecord& occupancy) {
        Json bytes = by_name(kKeepingTiers, occupancy.used_bytes);
        bytes["process"] = occupancy.process_bytes;
        counter("bytes in", from_seconds(occupancy.time_s), bytes);
    }

    void add_pause(const PauseRecord& pause) {
        slice(kPauses, pause.kind, from_seconds(pause.start_s), from_seconds(pause.start_s + pause.seconds),
              {{"step", pause.step}});
    }

    void add_violation(const Violation& violation) {
        emit({{"ph", "i"},
              {"s", "p"},
              {"cat", "guard"},
              {"name", violation.guard + " violation"},
              {"tid", lane(kLoop)},
              {"ts", from_seconds(violation.time_s)},
              {"args",
               {{"step", violation.step}, {"message", violation.message}, {"origin", violation.origin}}}});
    }

private:
    // Stages alternate row by row within a span, so it is one slice, named after the longest.
    void add_span(std::int64_t step, const Span& span) {
        const Stage longest = *std::max_element(
            kStages.begin(), kStages.end(), [&](Stage a, Stage b) { return span.work[a] < span.work[b]; });
        Json about{{"step", step}, {"rows", span.rows}};
        for (const Stage stage : kStages) {
            if (span.work[stage] > 0) about[fmt::format("{}_ms", name_of(stage))] = to_ms(span.work[stage]);
        }
        slice(kFirstWorker + span.worker, name_of(longest), span.start / 1000, span.end / 1000, about);
    }

    void slice(int in_lane, std::string_view name, Microseconds start, Microseconds end, const Json& about) {
        emit({{"ph", "X"},
              {"cat", in_lane == kLoop     ? "loop"
                      : in_lane == kPauses ? "pause"
                                           : "loader"},
              {"name", name},
              {"tid", lane(in_lane)},
              {"ts", start},
              {"dur", end - start},
              {"args", about}});
    }

    void counter(std::string_view name, Microseconds time, const Json& values) {
        emit({{"ph", "C"}, {"name", name}, {"ts", time}, {"args", values}});
    }

    // Names a lane when it is first used.
    int lane(int number) {
        if (!named_lanes_.insert(number).second) return number;
        const int worker = number - kFirstWorker;
        const std::string name = number == kLoop               ? "training loop"
                                 : number == kPauses           ? "pauses"
                                 : worker == Span::kCopyStream ? (is_watched_ ? "handover" : "copy stream")
                                                               : fmt::format("worker {}", worker);
        emit({{"ph", "M"}, {"name", "thread_name"}, {"tid", number}, {"args", {{"name", name}}}});
        return number;
    }

    void emit(Json event, std::string_view separator = ",") {
        event["pid"] = process_;
        out_ << separator << '\n' << event.dump(-1, ' ', false, Json::error_handler_t::replace);
    }

    std::ostream& out_;
    std::int64_t process_;
    bool is_watched_;
    std::set<int> named_lanes_;
    Microseconds loop_free_at_ = 0;
};

}  // namespace

void write_chrome_trace(std::span<const std::filesystem::path> sessions, std::ostream& out,
                        const std::function<void()>& after_step) {
    out << R"({"displayTimeUnit":"ms","traceEvents":[)";
    for (std::int64_t process = 1; const std::filesystem::path& file : sessions) {
        const SessionReader session(file);
        TraceWriter writer(out, session.info(), process++);
        session.for_each_step(0, [&](const StepRecord& step) {
            writer.add_step(step, session.spans(step.step));
            after_step();
        });
        for (const PauseRecord& pause : session.pauses()) writer.add_pause(pause);
        for (const OccupancyRecord& occupancy : session.occupancy()) writer.add_occupancy(occupancy);
        for (const Violation& violation : session.violations()) writer.add_violation(violation);
    }
    out << "\n]}\n";
}

}  // namespace feedscope
