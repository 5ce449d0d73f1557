#include "feedscope/chart/chart_lens.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "feedscope/base/units.h"

namespace feedscope {
namespace {

// `low` and `high` are logarithms. A narrow range has round values as ticks, and a wide one powers of ten.
ChartAxis logarithmic_axis(double low, double high) {
    constexpr int kIntervals = 3;
    const bool is_narrow = high - low < 1;
    ChartAxis axis =
        is_narrow ? value_axis(std::pow(10, low), std::pow(10, high), kIntervals, std::pow(10, high - 3))
                  : value_axis(low, high, kIntervals, 1);
    if (!is_narrow) {
        for (Tick& tick : axis.ticks)
            tick.label = std::abs(tick.at) < 4 ? fmt::format("{:g}", std::pow(10, tick.at))
                                               : fmt::format("1e{:g}", tick.at);
        return axis;
    }
    if (axis.ticks.front().at <= 0) {
        const double decade = std::pow(10, std::floor(low));
        const double least = std::floor(std::pow(10, low) / decade) * decade;
        axis.ticks.front() = {least, fmt::format("{:g}", least)};
    }
    for (Tick& tick : axis.ticks) tick.at = std::log10(tick.at);
    return {axis.ticks.front().at, axis.ticks.back().at, axis.ticks};
}

}  // namespace

std::optional<AxisSpan> span_within(const ChartAxis& axis, AxisSpan span, double least) {
    const double length = std::max(span.length(), least);
    if (length >= axis.high - axis.low) return std::nullopt;
    const double from = std::clamp((span.from + span.to - length) / 2, axis.low, axis.high - length);
    return AxisSpan{from, from + length};
}

Chart zoomed(Chart chart, AxisSpan span, double finest) {
    if (!chart.why_empty.empty()) return chart;
    const auto first =
        std::ranges::count_if(chart.columns, [&](const Column& each) { return each.to <= span.from; });
    const auto end =
        std::ranges::count_if(chart.columns, [&](const Column& each) { return each.from < span.to; });
    const auto crop = [&](auto& items) {
        if (std::ssize(items) >= end) items = {items.begin() + first, items.begin() + end};
    };
    crop(chart.columns);
    for (Column& column : chart.columns) {
        column.from = std::max(column.from, span.from);
        column.to = std::min(column.to, span.to);
    }
    for (Series& series : chart.series) {
        crop(series.values);
        crop(series.lows);
        crop(series.labels);
        series.end_label.clear();
    }
    const auto is_outside = [&](double x) { return x < span.from || x > span.to; };
    std::erase_if(chart.marks, [&](const Mark& mark) { return is_outside(mark.x); });

    // Its labels are longer than those near 0.
    const int intervals = std::clamp(static_cast<int>(chart.x.ticks.size()) - 1, 3, 7);
    chart.x = {span.from, span.to, value_axis(span.from, span.to, intervals, finest).ticks};
    std::erase_if(chart.x.ticks, [&](const Tick& tick) { return is_outside(tick.at); });
    for (Tick& tick : chart.x.ticks) {
        if (finest >= 1) tick.label = format_count(tick.at);
    }
    return chart;
}

Chart logarithmic(Chart chart) {
    if (!chart.why_empty.empty()) return chart;
    std::vector<double> all;
    bool has_gaps = false;
    for (Series& series : chart.series) {
        for (std::size_t i = 0; i < series.values.size(); ++i) {
            std::optional<double>& value = series.values[i];
            const bool has_low = i < series.lows.size();
            if (!value) continue;
            if (*value <= 0 || (has_low && series.lows[i] <= 0)) {
                has_gaps = true;
                value.reset();
                continue;
            }
            all.push_back(*(value = std::log10(*value)));
            if (has_low) all.push_back(series.lows[i] = std::log10(series.lows[i]));
        }
    }
    if (all.empty()) return {chart.heading, "No value here is positive, so a log scale has nothing to show."};
    if (has_gaps)
        chart.heading.caption +=
            (chart.heading.caption.empty() ? "" : " · ") + std::string("values of 0 or less are left out");
    chart.y = logarithmic_axis(std::ranges::min(all), std::ranges::max(all));
    return chart;
}

}  // namespace feedscope
