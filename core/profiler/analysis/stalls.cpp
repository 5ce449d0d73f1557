#include "feedscope/analysis/stalls.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "feedscope/analysis/store_conduct.h"
#include "feedscope/base/statistics.h"
#include "feedscope/history/traffic_figures.h"

namespace feedscope {
namespace {

// A wait of this length is a stall in any run, and a shorter one only if it is a good part of the run.
constexpr double kLongStallMs = 5000;
constexpr double kShortestStallMs = 1000;
constexpr double kStallShareOfRun = 0.1;
constexpr double kTimesTheUsualBatch = 10;

double usual_work_ms(const SessionReader& session, std::int64_t step) {
    constexpr std::int64_t kOnEachSide = 32;
    std::vector<double> times;
    for (const StepRecord& other :
         session.steps(std::max<std::int64_t>(step - kOnEachSide, 0), 2 * kOnEachSide)) {
        if (other.step != step) times.push_back(other.work_ms.sum());
    }
    return times.empty() ? -1 : percentile(times, 50);
}

// A DataLoader's worker sends its batches from a thread that needs the GIL, so a later one may hold them up.
std::optional<StepRecord> slow_batch_behind(const StepRecord& step, double usual_ms, const RunInfo& info,
                                            const SessionReader& session) {
    const auto making_of = [&](const StepRecord& each) {
        const std::vector<Span> spans = session.spans(each.step);
        return spans.empty() ? Span() : spans.front();
    };
    const double least_ms = std::max(step.wait_ms / 2, kTimesTheUsualBatch * usual_ms);
    for (const StepRecord& each : session.steps(step.step, info.is_watched() ? info.prefetch + 1 : 0)) {
        // A step's own work includes the handover.
        if (each.work_ms.sum() < least_ms || to_ms(making_of(each).work.sum()) < least_ms) continue;
        if (each.requested_s < step.start_s + step.wait_ms / 2000 &&
            making_of(each).worker == making_of(step).worker)
            return each;
    }
    if (step.work_ms.sum() >= least_ms) return step;
    return std::nullopt;
}

bool is_alone_in_starting_slowly(const StepRecord& slow, std::int64_t first_step, const RunInfo& info,
                                 const SessionReader& session) {
    const std::vector<StepRecord> firsts = session.steps(first_step, info.workers);
    return firsts.size() > 1 && std::ranges::count_if(firsts, [&](const StepRecord& each) {
                                    return each.work_ms.sum() > slow.work_ms.sum() / 2;
                                }) == 1;
}

StoreConduct store_during(const SessionReader& session, const RunInfo& info,
                          std::span<const EpochRecord> epochs, const StepRecord& step) {
    if (step.held_by != Stage::Read) return {};
    // A request counts for the step in which it ends, which for those held up together may be a later one.
    // A later step that kept the store busy for as long had a wait of its own.
    constexpr std::int64_t kMostSteps = 32;
    Traffic own;
    for (const StepTraffic& each : session.traffic(step.step, step.step + kMostSteps)) {
        const TrafficFigures figures(each.traffic);
        const bool were_held_up = figures.first_byte_ms + figures.body_ms > step.wait_ms / 2;
        if (each.step == step.step || (were_held_up && 2 * to_ms(each.traffic.busy) < step.wait_ms))
            own += each.traffic;
    }
    return store_conduct(step.wait_ms, own, traffic_in(epochs).without(own), info.source_kind == "shards");
}

// Where most of its time went.
Stack heaviest_stack(const SessionReader& session, std::int64_t step) {
    const std::vector<FrameTime> times = session.frame_times(step, step + 1);
    const auto ms = [](const FrameTime& each) { return each.running_ms + each.asleep_ms; };
    double all_ms = 0;
    std::map<Frame, std::pair<double, const FrameTime*>> lines;
    for (const FrameTime& each : times) {
        all_ms += ms(each);
        const Stack stack = session.stack(each.frame);
        if (stack.empty()) continue;
        auto& [line_ms, heaviest] = lines[*telling_frame(stack)];
        line_ms += ms(each);
        if (heaviest == nullptr || ms(each) > ms(*heaviest)) heaviest = &each;
    }
    for (const auto& [frame, line] : lines) {
        if (line.first > all_ms / 2) return session.stack(line.second->frame);
    }
    return {};
}

}  // namespace

Problem problem_of(const Stall& stall, double now_s) {
    const std::string seconds = format_figure(std::max(now_s - stall.start_s, 0.0));
    Problem problem{
        .kind = "stall",
        .level = stall.is_of_loop || stall.usual_ms <= 0 ? Problem::Level::Warning : Problem::Level::Fault,
        .title = stall.is_of_loop
                     ? fmt::format("The training loop has not asked for a batch for {} s, since step {}",
                                   seconds, stall.step)
                     : fmt::format("Step {} has waited {} s for its batch", stall.step, seconds),
        .step = stall.step,
        .worker = stall.worker,
        .stack = stall.stack};
    if (stall.usual_ms > 0)
        problem.detail = fmt::format("A {} usually takes {} ms.", stall.is_of_loop ? "step" : "wait",
                                     format_figure(stall.usual_ms));
    if (stall.sample) problem.samples.push_back(*stall.sample);
    return problem;
}

std::vector<Problem> stalls_in(const SessionReader& session) {
    constexpr std::int64_t kMostStalls = 3;
    constexpr std::int64_t kMostLookedAt = 32;
    const RunInfo info = session.info();
    const std::vector<EpochRecord> epochs = session.epochs();
    double run_ms = 0;
    for (const EpochRecord& epoch : epochs) run_ms += 1000 * epoch.seconds;

    std::vector<Problem> stalls;
    const double least_ms = std::clamp(kStallShareOfRun * run_ms, kShortestStallMs, kLongStallMs);
    for (const StepRecord& step : session.longest_waits(least_ms, kMostLookedAt)) {
        if (step.paused) continue;
        const double usual_ms = usual_work_ms(session, step.step);
        const std::optional<StepRecord> slow = slow_batch_behind(step, usual_ms, info, session);
        if (usual_ms < 0 || !slow) continue;
        const StoreConduct store = store_during(session, info, epochs, step);
        if (store.was_as_usual) continue;
        // A worker's first batch opens files and fills buffers, which the verdict shows as start-up. Reading
        // ahead from a store starts only once.
        const auto epoch = std::ranges::find(epochs, step.epoch, &EpochRecord::epoch);
        const bool is_first = epoch != epochs.end() && step.step - epoch->first_step < info.workers &&
                              (epoch->first_step == 0 || !epoch->traffic);
        if (is_first && (step.wait_ms < kLongStallMs || !info.offers().indices)) continue;

        std::vector<PickTrace> picks =
            store.trouble.empty() ? session.picks(slow->step) : std::vector<PickTrace>();
        const auto slowest = std::ranges::max_element(picks, {}, &PickTrace::source_us);
        const double sample_ms = picks.empty() ? 0 : static_cast<double>(slowest->source_us()) / 1000;
        const bool is_one_sample = sample_ms > slow->work_ms.sum() / 2;
        // A dataset may open its database at its first sample, which then is not to blame.
        if (is_first && is_one_sample && slowest == picks.begin() &&
            !is_alone_in_starting_slowly(*slow, epoch->first_step, info, session))
            continue;
        if (is_one_sample) picks = {*slowest};
        if (step.held_by == Stage::Read && epoch != epochs.end() && epoch->traffic)
            std::erase_if(picks,
                          [&](const PickTrace& pick) { return pick.read_us < 1000 * step.wait_ms / 4; });
        Problem& stall = stalls.emplace_back(Problem{
            .kind = "stall",
            .level = step.wait_ms >= std::min(kLongStallMs, run_ms / 4) ? Problem::Level::Fault
                                                                        : Problem::Level::Warning,
            .title = fmt::format("Step {} waited {} s for its batch, of {} s for all steps", step.step,
                                 format_figure(step.wait_ms / 1000), format_figure(run_ms / 1000)),
            .detail = fmt::format("{} took {} s, where a whole batch usually takes {} ms.",
                                  is_one_sample ? "One sample" : "The batch",
                                  format_figure((is_one_sample ? sample_ms : slow->work_ms.sum()) / 1000),
                                  format_figure(usual_ms)),
            .step = step.step});
        if (!store.trouble.empty()) stall.detail = store.trouble;
        if (slow->step != step.step)
            stall.detail += fmt::format(
                " That was for step {}, and kept its worker from handing this batch over.", slow->step);
        // A stream's samples are numbered anew in each epoch, and so would be given another's origin.
        const bool has_origins = info.offers().indices || epochs.size() == 1;
        for (const PickTrace& pick : picks)
            stall.samples.push_back({pick.sample, has_origins ? session.origin(pick.sample) : ""});
        if (const std::vector<Span> spans = session.spans(step.step);
            info.watched.num_workers > 0 && !spans.empty())
            stall.worker = spans.front().worker;
        stall.stack = heaviest_stack(session, slow->step);
        if (std::ssize(stalls) == kMostStalls) break;
    }
    return stalls;
}

}  // namespace feedscope
