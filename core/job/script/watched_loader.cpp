#include "feedscope/script/watched_loader.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "feedscope/pipeline/pipeline_file.h"
#include "feedscope/run/run_info.h"
#include "feedscope/run/view_records.h"
#include "feedscope/script/array_figures.h"
#include "feedscope/trace/slowest_reads.h"

namespace feedscope {
namespace {

void book_work(const Fetch& fetch, BatchTrace& trace) {
    const std::array<std::tuple<Stage, Task, WorkTime>, 3> parts{
        {{Stage::Read, Task::Source, fetch.read},
         {Stage::Transform, Task::Row, fetch.transform},
         {Stage::Collate, Task::Finish, fetch.collate}}};
    const auto off_core = [](WorkTime time) { return std::max<Nanoseconds>(time.wall - time.cpu, 0); };
    // A thread is put off its core in proportion to how long it computes, and sleeps for the rest.
    const Nanoseconds all_cpu =
        std::max<Nanoseconds>(fetch.read.cpu + fetch.transform.cpu + fetch.collate.cpu, 1);
    Span span{.worker = fetch.worker,
              .rows = static_cast<std::int32_t>(fetch.samples.size()),
              .start = fetch.start};
    Nanoseconds unplaced = fetch.queued;
    PerStage<Nanoseconds> queued;
    for (const auto& [stage, task, time] : parts) {
        queued[stage] = std::min(off_core(time), static_cast<Nanoseconds>(static_cast<double>(fetch.queued) *
                                                                          to_ms(time.cpu) / to_ms(all_cpu)));
        unplaced -= queued[stage];
    }
    for (const auto& [stage, task, time] : parts) {
        const Nanoseconds more = std::clamp<Nanoseconds>(unplaced, 0, off_core(time) - queued[stage]);
        unplaced -= more;
        span.work[stage] = time.wall;
        span.cpu[stage] = time.cpu;
        span.asleep[stage] = off_core(time) - queued[stage] - more;
        trace.costs[task] = {span.rows, 0, time.cpu, span.asleep[stage], queued[stage] + more};
    }
    trace.ready = span.end = span.start + span.work.sum();
    trace.spans.push_back(span);
}

// Work that one thread does for all the workers. A wait is split by each worker's part of the throughput,
// so for that its time is shared out alike.
void book_single_thread(BatchTrace& trace, Stage stage, Nanoseconds start, Nanoseconds end) {
    if (end <= start) return;
    Span span{.worker = Span::kCopyStream,
              .rows = static_cast<std::int32_t>(trace.picks.size()),
              .start = start,
              .end = end};
    span.work[stage] = end - start;
    span.cpu[stage] = (end - start) / trace.workers + 1;
    trace.spans.push_back(span);
}

// Taking a batch over is the end of collating it. But a worker sends it from a thread that needs the GIL, so
// while it is busy with its next batch, that work is what the loop waits for.
void book_handover(const Fetch& fetch, BatchTrace& trace) {
    const Nanoseconds start = std::max(trace.ready, fetch.asked) + fetch.sampling + fetch.wrapping;
    if (fetch.delivered <= start) return;
    book_single_thread(trace, Stage::Collate, start, fetch.delivered);
    const Span& making = trace.spans.front();
    const Nanoseconds idle = std::max<Nanoseconds>(fetch.delivered - start - fetch.receiving_cpu, 0);
    const Nanoseconds by_one_sample = std::min(fetch.held_up, idle);
    trace.spans.back().cpu[Stage::Read] += by_one_sample / trace.workers;
    trace.spans.back().cpu[Stage::Collate] -= by_one_sample / trace.workers;
    const double held_up = fetch.busy_share * to_ms(idle - by_one_sample);
    const double workers_ms =
        static_cast<double>(trace.workers) * to_ms(std::max<Nanoseconds>(making.work.sum(), 1));
    for (const Stage stage : kStages) {
        const auto part = static_cast<Nanoseconds>(
            held_up / workers_ms * static_cast<double>(making.work[stage] - making.asleep[stage]));
        trace.spans.back().cpu[stage] += part;
        trace.spans.back().cpu[Stage::Collate] -= part;
    }
}

}  // namespace

RunInfo describe_watched(Pipeline shared, const std::string& script) {
    shared.tiers.vram = shared.tiers.ram = shared.tiers.disk = Budget();
    shared.guards.action = GuardAction::Log;
    RunInfo info = describe_run(shared);
    // A pipeline does not parse without a path.
    shared.source.path = script;
    info.pipeline = to_toml(shared);
    info.source_kind = "watched";
    info.workload = "script";
    info.epochs = 0;
    info.device = "cpu";
    info.device_model = info.cpu_model;
    info.own_transform = true;
    return info;
}

void portray(ViewRecord& view, const StridedArray& array) {
    const StridedArray dense = row_major(array);
    std::vector one{std::move(view)};
    add_thumbnails(one, nullptr, dense.type, dense.memory.get());
    view = std::move(one[0]);
    const ArrayFigures figures = figures_of(dense, INT64_MAX);
    const auto add = [&](std::string_view name, const std::string& value) {
        const std::string key = fmt::format(R"("{}":)", name);
        if (view.facts.find(key) == std::string::npos)
            view.facts.insert(1, key + value + (view.facts.size() > 2 ? "," : ""));
    };
    add("dtype", fmt::format(R"("{}")", name_of(dense.type.dtype)));
    add("shape", fmt::format("[{}]", fmt::join(dense.type.shape.dims(), ",")));
    if (figures.count == 0) return;
    add("min", fmt::format("{:.7g}", figures.min));
    add("max", fmt::format("{:.7g}", figures.max));
}

BatchTrace WatchedBatches::trace_of(const Fetch& fetch) const {
    BatchTrace trace;
    trace.requested = fetch.start;
    trace.ready_when_asked = fetch.ready_when_asked;
    trace.workers = info_.workers;
    trace.prefetch = info_.prefetch;
    trace.asked = fetch.asked;
    trace.picks.reserve(fetch.samples.size());
    for (std::size_t row = 0; row < fetch.samples.size(); ++row) {
        const Nanoseconds microseconds = std::min<Nanoseconds>(fetch.sample_times.at(row) / 1000,
                                                               std::numeric_limits<std::uint32_t>::max());
        trace.picks.push_back({.sample = fetch.samples[row],
                               .miss = MissReason::TierOff,
                               .read_us = static_cast<std::uint32_t>(microseconds)});
    }
    book_work(fetch, trace);
    trace.costs[Task::Plan] = {.count = 1, .asleep = fetch.sampling};
    trace.costs[Task::Handover] = {.count = 1, .asleep = fetch.wrapping};
    book_single_thread(trace, Stage::Transfer, fetch.pin_start, fetch.pin_end);
    trace.ready = std::max(trace.ready, fetch.pin_end);
    if (info_.watched.num_workers > 0) book_handover(fetch, trace);
    return trace;
}

Delivery WatchedBatches::delivery_of(const Fetch& fetch, const OriginOf& origin_of) const {
    Delivery delivery{trace_of(fetch)};
    for (const std::int64_t sample : slowest_reads(delivery.trace.picks)) {
        if (!info_.watched.named_by.empty()) delivery.trace.origins.push_back({sample, origin_of(sample)});
    }
    return delivery;
}

void WatchedBatches::add_views(Delivery& delivery, std::vector<StridedArray> rows,
                               const std::vector<std::string>& facts, const OriginOf& origin_of) const {
    std::vector<ViewRecord> views;
    for (const PickTrace& pick :
         std::span(delivery.trace.picks).first(std::min(rows.size(), delivery.trace.picks.size())))
        views.push_back({.key = {pick.sample, 0, 0, info_.seed},
                         .origin = origin_of(pick.sample),
                         .facts = facts.at(views.size())});
    delivery.views = [rows = std::move(rows), views]() mutable {
        for (std::int64_t row = 0; ViewRecord & view : views) {
            portray(view, rows[row]);
            view.row = row++;
        }
        return std::move(views);
    };
}

}  // namespace feedscope
