#include "feedscope/analysis/stalls.h"

#include <fmt/format.h>

#include <algorithm>

#include "feedscope/base/statistics.h"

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

}  // namespace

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
        if (usual_ms < 0 || step.work_ms.sum() < std::max(step.wait_ms / 2, kTimesTheUsualBatch * usual_ms))
            continue;
        // A worker's first batch opens files and fills buffers, which the verdict shows as start-up.
        const auto epoch = std::ranges::find(epochs, step.epoch, &EpochRecord::epoch);
        const bool is_first = epoch != epochs.end() && step.step - epoch->first_step < info.workers;
        if (is_first && (step.wait_ms < kLongStallMs || !info.offers().indices)) continue;

        std::vector<PickTrace> picks = session.picks(step.step);
        const auto slowest = std::ranges::max_element(picks, {}, &PickTrace::source_us);
        const double sample_ms = picks.empty() ? 0 : static_cast<double>(slowest->source_us()) / 1000;
        const bool is_one_sample = sample_ms > step.work_ms.sum() / 2;
        if (is_one_sample) picks = {*slowest};
        Problem& stall = stalls.emplace_back(Problem{
            .kind = "stall",
            .level = step.wait_ms >= std::min(kLongStallMs, run_ms / 4) ? Problem::Level::Fault
                                                                        : Problem::Level::Warning,
            .title = fmt::format("Step {} waited {} s for its batch, of {} s for all steps", step.step,
                                 format_figure(step.wait_ms / 1000), format_figure(run_ms / 1000)),
            .detail = fmt::format("{} took {} s, where a whole batch usually takes {} ms.",
                                  is_one_sample ? "One sample" : "The batch",
                                  format_figure((is_one_sample ? sample_ms : step.work_ms.sum()) / 1000),
                                  format_figure(usual_ms)),
            .step = step.step});
        // A stream's samples are numbered anew in each epoch, and so would be given another's origin.
        const bool has_origins = info.offers().indices || epochs.size() == 1;
        for (const PickTrace& pick : picks)
            stall.samples.push_back({pick.sample, has_origins ? session.origin(pick.sample) : ""});
        if (const std::vector<Span> spans = session.spans(step.step);
            info.watched.num_workers > 0 && !spans.empty())
            stall.worker = spans.front().worker;
        if (std::ssize(stalls) == kMostStalls) break;
    }
    return stalls;
}

}  // namespace feedscope
