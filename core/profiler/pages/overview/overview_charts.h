#pragma once
#include <span>

#include "feedscope/chart/chart.h"
#include "feedscope/pages/overview/overview_curves.h"

namespace feedscope {

// These share an x axis of steps.
struct StepCharts {
    Chart steps;
    Chart loss;
    Chart latency;
    Chart queue;

    bool operator==(const StepCharts&) const = default;
};

// `violation_steps` has an entry for each violation. With `zoom`, the history need have only those steps, and
// the columns are as fine as they allow.
StepCharts step_charts(const RunInfo& info, const RunState& state, std::span<const EpochRecord> epochs,
                       std::span<const std::int64_t> violation_steps, std::span<const PauseRecord> pauses,
                       StepHistory& history, const std::optional<StepRange>& zoom = {});

// To show in place of the loss, under the strip of `steps`.
Chart curve_chart(const Curve& curve, const Chart& steps);

}  // namespace feedscope
