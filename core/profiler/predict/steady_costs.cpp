#include "feedscope/predict/steady_costs.h"

#include <algorithm>
#include <utility>

#include "feedscope/base/statistics.h"

namespace feedscope {

void take_steady_costs(const SessionReader& session, std::span<const EpochRecord> epochs, CostModel& model) {
    constexpr std::size_t kMostCompared = 4;
    constexpr std::int64_t kMostSteps = 1024;
    constexpr std::size_t kFewestSteps = 4;
    constexpr std::int64_t kRowsOfMeanSize = 64;
    // Less than this may be the difference between rows from RAM and those that were just read.
    constexpr double kClearlyLess = 0.75;
    for (const EpochRecord& epoch : epochs.last(std::min(epochs.size(), kMostCompared))) {
        const PerTask<Cost> costs = session.costs(epoch.epoch, epoch.epoch + 1);
        for (const Task task : {Task::Row, Task::Plan}) {
            std::optional<Load>& load = model.loads[task];
            const double cpu = ratio_of(costs[task].cpu, costs[task].count);
            if (load && costs[task].count >= kEnoughToMeasure &&
                cpu < (epoch.first_step == 0 ? kClearlyLess : 1) * load->cpu)
                load->cpu = cpu;
        }
    }
    std::vector<double> rows;
    std::vector<double> steps;
    const std::int64_t end = epochs.back().first_step + epochs.back().steps;
    const std::int64_t first = std::max(end - kMostSteps, epochs.size() > 1 ? epochs[1].first_step : 0);
    double transforming = 0;
    std::int64_t picks = 0;
    for (const StepRecord& step : session.steps(first)) {
        steps.push_back(1e6 * step.compute_ms);
        transforming += 1e6 * step.work_ms[Stage::Transform];
        picks += step.served.sum();
        if (picks >= kRowsOfMeanSize)
            rows.push_back(std::exchange(transforming, 0) / static_cast<double>(std::exchange(picks, 0)));
    }
    if (steps.size() < kFewestSteps || model.has_own_memory()) return;
    // A step's time to transform is by the wall clock, which on busy cores is the greater.
    if (std::optional<Load>& row = model.loads[Task::Row];
        row && rows.size() >= kFewestSteps && percentile(rows, 25) > row->cpu / 8)
        row->cpu = std::min(row->cpu, percentile(rows, 25));
    if (model.info.workload != "none") return;
    // Without a model, the rest goes to snapshots, to checksummed rows and to waking from long waits.
    constexpr double kAroundAStep = 50'000;
    double& step = model.loads[Task::Step]->cpu;
    step = std::min(step, percentile(steps, 5) + kAroundAStep);
}

}  // namespace feedscope
