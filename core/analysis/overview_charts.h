#pragma once
#include <span>

#include "feedscope/analysis/chart.h"
#include "feedscope/analysis/step_history.h"

namespace feedscope {

inline constexpr std::int64_t kMostColumns = 400;

// These share an x axis of steps.
struct StepCharts {
    Chart steps;
    Chart loss;
    Chart latency;
    Chart queue;

    bool operator==(const StepCharts&) const = default;
};

// `violation_steps` has an entry for each violation.
StepCharts step_charts(const RunInfo& info, const RunState& state, std::span<const EpochRecord> epochs,
                       std::span<const std::int64_t> violation_steps, StepHistory& history);

// How full each tier was over time.
Chart occupancy_chart(const RunInfo& info, std::span<const OccupancyRecord> occupancy);

}  // namespace feedscope
