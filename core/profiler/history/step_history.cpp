#include "feedscope/history/step_history.h"

#include <algorithm>
#include <cmath>

#include "feedscope/base/statistics.h"

namespace feedscope {

void StepHistory::append(std::span<const StepRecord> steps) {
    for (const StepRecord& record : steps) {
        steps_.push_back({.step = record.step,
                          .loss = record.loss.value_or(0),
                          .wait_ms = static_cast<float>(record.wait_ms),
                          .compute_ms = static_cast<float>(record.compute_ms),
                          .latency_ms = static_cast<float>(record.latency_ms),
                          .queue_depth = static_cast<std::int32_t>(record.queue_depth),
                          .has_loss = record.loss.has_value(),
                          .paused = record.paused,
                          .details_lost = record.details_lost});
    }
}

const std::vector<StepGroup>& StepHistory::groups(std::int64_t width) {
    std::vector<StepGroup>& groups = groups_by_width_[width];
    const auto from_step = [&](std::int64_t number) {
        return std::partition_point(steps_.begin(), steps_.end(),
                                    [&](const Step& step) { return step.step < number; });
    };
    auto next = steps_.begin();
    if (!groups.empty()) {  // the last group may have grown
        next = from_step(groups.back().first);
        groups.pop_back();
    }
    while (next != steps_.end()) {
        const auto stop = from_step((next->step / width + 1) * width);
        groups.push_back(merge({&*next, static_cast<std::size_t>(stop - next)}));
        next = stop;
    }
    return groups;
}

StepGroup StepHistory::latest(std::size_t count) const {
    return merge(std::span(steps_).last(std::min(count, steps_.size())));
}

void StepHistory::release() {
    auto kept = steps_.end() - std::min(kKeptSteps, steps_.size());
    for (const auto& [width, groups] : groups_by_width_) {
        while (kept != steps_.begin() && (kept - 1)->step >= groups.back().first) --kept;
    }
    steps_ = std::vector<Step>(kept, steps_.end());
}

StepGroup StepHistory::merge(std::span<const Step> steps) {
    StepGroup group{.first = steps.front().step, .last = steps.back().step};
    const Step* slowest = nullptr;
    const Step* latest = nullptr;
    std::vector<double> latencies;
    double queued = 0;
    double losses = 0;
    for (const Step& step : steps) {
        if (step.has_loss && std::isfinite(step.loss)) {
            if (!group.loss) group.loss = {.low = step.loss, .high = step.loss};
            group.loss->mean += (step.loss - group.loss->mean) / ++losses;
            group.loss->low = std::min(group.loss->low, step.loss);
            if (step.loss >= group.loss->high && group.non_finite_losses == 0)
                group.worst_loss_step = step.step;
            group.loss->high = std::max(group.loss->high, step.loss);
        } else if (step.has_loss) {
            if (group.non_finite_losses++ == 0) group.worst_loss_step = step.step;
        }
        if (step.details_lost) ++group.details_lost;
        if (step.paused) {
            ++group.paused;
            continue;
        }
        if (!slowest || step.wait_ms + step.compute_ms > slowest->wait_ms + slowest->compute_ms) {
            slowest = &step;
        }
        if (!latest || step.latency_ms > latest->latency_ms) latest = &step;
        latencies.push_back(step.latency_ms);
        queued += step.queue_depth;
    }
    if (slowest) {
        group.timing = {.slowest_step = slowest->step,
                        .wait_ms = slowest->wait_ms,
                        .compute_ms = slowest->compute_ms,
                        .latency_p50_ms = percentile(latencies, 50),
                        .latency_p99_ms = percentile(latencies, 99),
                        .mean_queue_depth = queued / static_cast<double>(latencies.size()),
                        .latest_step = latest->step};
    }
    return group;
}

}  // namespace feedscope
