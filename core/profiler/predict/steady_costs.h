#pragma once
#include "feedscope/predict/cost_model.h"

namespace feedscope {

// A task that was done less often has no mean to go by.
inline constexpr std::int64_t kEnoughToMeasure = 32;

// A short run's means are not those of a long or a quicker one. A queue that deepens makes its rows in new
// memory, whose page faults may cost more than the rows; freeing what was fetched slows the planning; and the
// loop takes its snapshots by the clock. So the quickest epoch counts, or else the lower quartile of the
// steps.
void take_steady_costs(const SessionReader& session, std::span<const EpochRecord> epochs, CostModel& model);

}  // namespace feedscope
