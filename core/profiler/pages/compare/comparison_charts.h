#pragma once
#include <array>

#include "feedscope/analysis/warm_pace.h"
#include "feedscope/chart/chart.h"

namespace feedscope {

inline constexpr std::array kComparedInks{Ink::Secondary, Ink::Accent};

struct ChartedRun {
    const RunInfo& info;
    std::span<const PacedStep> steps;
    bool is_linked = false;  // a click on a column leads to the step of this run that stands out in it
};

// Throughput, waiting, hit rate and loss, each with a line for A and one for B. They run over epochs, so that
// runs of different batch sizes line up.
std::vector<Chart> comparison_charts(const std::array<ChartedRun, 2>& runs);

// Where a step begins on their x axis. `info` is that of its side of the comparison.
double epochs_before(std::int64_t step, const RunInfo& info);

}  // namespace feedscope
