#include "feedscope/trace/epoch_totals.h"

#include <algorithm>
#include <cmath>

#include "feedscope/base/statistics.h"

namespace feedscope {

void EpochTotals::add(const StepRecord& step, double seconds, const PerStage<double>& blame,
                      const BatchTrace& trace) {
    if (++sums_.steps == 1) sums_.first_step = step.step;
    sums_.seconds += seconds;
    sums_.served += step.served;
    sums_.evictions += trace.evictions;
    sums_.duplicates += trace.duplicates;
    sums_.costs += trace.costs;
    if (trace.traffic) sums_.traffic = sums_.traffic.value_or(Traffic()) += *trace.traffic;
    sums_.workers = trace.workers;
    sums_.prefetch = trace.prefetch;
    if (step.loss && std::isfinite(*step.loss)) {
        loss_sum_ += *step.loss;
        ++losses_;
    }
    if (step.paused) return;

    measured_seconds_ += seconds;
    sums_.sync_ms += step.sync_ms;
    measured_picks_ += step.served.sum();
    waits_ms_.push_back(step.wait_ms);

    const bool is_first = sums_.steps == 1;
    if (is_first) first_wait_ms_ = step.wait_ms;
    if (blame.sum() <= 0) return;
    for (const Stage stage : kStages)
        (is_first ? first_wait_by_stage_ms_ : sums_.wait_ms)[stage] +=
            step.wait_ms * blame[stage] / blame.sum();
}

// The run's first batch is always waited for. A later epoch's stalls if it takes far longer than the others,
// unless it waits for a remote store, whose requests go on from one epoch into the next.
bool EpochTotals::began_with_a_stall() {
    constexpr double kShortestStallMs = 50;
    constexpr double kStallOverUsualWait = 5;
    if (sums_.first_step == 0) return true;
    if (sums_.traffic && 2 * first_wait_by_stage_ms_[Stage::Read] > first_wait_ms_) return false;
    return first_wait_ms_ >= kShortestStallMs &&
           first_wait_ms_ > kStallOverUsualWait * percentile(waits_ms_, 75);
}

EpochRecord EpochTotals::record() {
    EpochRecord record = sums_;
    if (losses_ > 0) record.loss = loss_sum_ / static_cast<double>(losses_);
    if (measured_seconds_ > 0) {
        if (began_with_a_stall()) {
            record.startup_wait_ms = first_wait_ms_;
        } else {
            record.wait_ms += first_wait_by_stage_ms_;
        }
        record.picks_per_s = static_cast<double>(measured_picks_) / measured_seconds_;
        record.wait_share =
            std::min((record.startup_wait_ms + record.wait_ms.sum()) / 1000 / measured_seconds_, 1.0);
        record.wait_p50_ms = percentile(waits_ms_, 50);
        record.wait_p99_ms = percentile(waits_ms_, 99);
    }
    return record;
}

}  // namespace feedscope
