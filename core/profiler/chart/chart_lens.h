#pragma once
#include "feedscope/chart/chart.h"

// Other ways to look at a chart.
namespace feedscope {

// A stretch of an x axis.
struct AxisSpan {
    double from = 0;
    double to = 0;

    double length() const { return to - from; }
    bool operator==(const AxisSpan&) const = default;
};

// `span`, made at least `least` long and moved to lie on the axis. Empty if it is the whole axis.
std::optional<AxisSpan> span_within(const ChartAxis& axis, AxisSpan span, double least);

// Only what lies in `span`, with ticks of its own, which are at least `finest` apart.
Chart zoomed(Chart chart, AxisSpan span, double finest);

// For a chart of lines and ranges. Its values become their logarithms, and its ticks name the values.
// Those that are not positive leave gaps, and the caption says so.
Chart logarithmic(Chart chart);

}  // namespace feedscope
