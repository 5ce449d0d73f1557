#pragma once
#include <vector>

#include "feedscope/trace/records.h"

namespace feedscope {

// Adds up one epoch's steps. Totals are kept as the run goes, so that they exist even when steps are
// not stored.
class EpochTotals {
public:
    explicit EpochTotals(std::int64_t epoch) { sums_.epoch = epoch; }

    // `seconds` is the wall time since the step before ended, without any pause. The step's wait is split
    // over the stages in proportion to `blame`.
    void add(const StepRecord& step, double seconds, const PerStage<double>& blame, const BatchTrace& trace);

    std::int64_t epoch() const noexcept { return sums_.epoch; }
    EpochRecord record();

private:
    bool began_with_a_stall();

    EpochRecord sums_;
    double loss_sum_ = 0;
    std::int64_t losses_ = 0;
    double measured_seconds_ = 0;
    std::int64_t measured_picks_ = 0;
    std::vector<double> waits_ms_;
    double first_wait_ms_ = 0;
    PerStage<double> first_wait_by_stage_ms_;
};

}  // namespace feedscope
