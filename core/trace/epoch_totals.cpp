#include "feedscope/trace/epoch_totals.h"

#include <algorithm>
#include <cmath>

#include "feedscope/base/statistics.h"

namespace feedscope {

void EpochTotals::add(const StepRecord& step, double seconds, const PerStage<double>& blame,
                      const PerTier<std::int64_t>& evictions) {
    ++sums_.steps;
    sums_.seconds += seconds;
    sums_.served += step.served;
    sums_.evictions += evictions;
    if (step.loss && std::isfinite(*step.loss)) {
        loss_sum_ += *step.loss;
        ++losses_;
    }
    if (step.paused) return;

    measured_seconds_ += seconds;
    measured_picks_ += step.served.sum();
    waits_ms_.push_back(step.wait_ms);

    if (step.step == 0) {
        sums_.startup_wait_ms = step.wait_ms;
    } else if (blame.sum() > 0) {
        for (const Stage stage : kStages) sums_.wait_ms[stage] += step.wait_ms * blame[stage] / blame.sum();
    }
}

EpochRecord EpochTotals::record() {
    EpochRecord record = sums_;
    if (losses_ > 0) record.loss = loss_sum_ / static_cast<double>(losses_);
    if (measured_seconds_ > 0) {
        record.picks_per_s = static_cast<double>(measured_picks_) / measured_seconds_;
        record.wait_share =
            std::min((record.startup_wait_ms + record.wait_ms.sum()) / 1000 / measured_seconds_, 1.0);
        record.wait_p50_ms = percentile(waits_ms_, 50);
        record.wait_p99_ms = percentile(waits_ms_, 99);
    }
    return record;
}

}  // namespace feedscope
