#include "feedscope/chart/chart.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "feedscope/base/units.h"

namespace feedscope {
namespace {

constexpr double kPenUp = std::numeric_limits<double>::quiet_NaN();

std::vector<Point> filled_outline(const Chart& chart, const Series& series) {
    std::vector<Point> points;
    const double base = chart.y.low;
    for (std::size_t i = 0; i < chart.columns.size(); ++i) {
        const Column& column = chart.columns[i];
        const double width = column.to - column.from;
        const bool apart = series.style == Series::Style::Bars && width * 130 > chart.x.high - chart.x.low;
        const double inset = apart ? std::min(width * 0.08, (chart.x.high - chart.x.low) / 1000) : 0;
        const double left = column.from + inset;
        const double right = column.to - inset;
        const double top = series.values[i].value_or(base);
        if (!points.empty() && points.back().x == left) {
            points.pop_back();
        } else {
            points.push_back({left, base});
        }
        points.insert(points.end(), {{left, top}, {right, top}, {right, base}});
    }
    return points;
}

std::vector<Point> stroked_outline(const Chart& chart, const Series& series) {
    std::vector<Point> points;
    const auto has_value = [&](std::size_t i) { return i < series.values.size() && series.values[i]; };
    for (std::size_t i = 0; i < chart.columns.size(); ++i) {
        if (!has_value(i)) continue;
        const Column& column = chart.columns[i];
        const double middle = (column.from + column.to) / 2;
        const double value = *series.values[i];
        if (series.style == Series::Style::Range) {
            points.insert(points.end(), {{middle, series.lows[i]}, {middle, value}, {middle, kPenUp}});
            continue;
        }
        if (series.style == Series::Style::Limit) {
            if (i > 0 && series.values[i - 1] == value) {
                points.back().x = column.to;
            } else {
                points.insert(points.end(), {{column.from, value}, {column.to, value}});
            }
            continue;
        }
        // A stretch reaches the edges of its columns, so that even a single value shows.
        if (i == 0 || !has_value(i - 1)) points.push_back({column.from, value});
        points.push_back({middle, value});
        if (!has_value(i + 1)) points.insert(points.end(), {{column.to, value}, {column.to, kPenUp}});
    }
    return points;
}

std::string tick_label(double value) {
    const double size = std::abs(value);
    return size >= 1000 && size < 1e6 ? format_count(value) : fmt::format("{:g}", value);
}

}  // namespace

std::optional<double> Series::last() const {
    const auto found =
        std::find_if(values.rbegin(), values.rend(), [](const auto& value) { return value.has_value(); });
    return found == values.rend() ? std::nullopt : *found;
}

bool Chart::has_stems() const {
    return std::count_if(marks.begin(), marks.end(),
                         [](const Mark& mark) { return mark.kind == Mark::Kind::Violation; }) <= 24;
}

std::vector<Point> outline(const Chart& chart, const Series& series) {
    const bool filled = series.style == Series::Style::Bars || series.style == Series::Style::Area;
    std::vector<Point> points = filled ? filled_outline(chart, series) : stroked_outline(chart, series);
    for (Point& point : points) {
        if (point.y > chart.y.high) point.y = chart.y.high;
    }
    return points;
}

double round_step(double value) {
    const double decade = std::pow(10.0, std::floor(std::log10(value)));
    for (const double factor : {1, 2, 5}) {
        if (factor * decade >= value) return factor * decade;
    }
    return 10 * decade;
}

ChartAxis value_axis(double low, double high, int intervals, double finest) {
    const double step = round_step(std::max(high / intervals - low / intervals, finest));
    const auto first = static_cast<std::int64_t>(std::floor(low / step));
    const auto last = std::max(static_cast<std::int64_t>(std::ceil(high / step)), first + 1);
    ChartAxis axis{static_cast<double>(first) * step, static_cast<double>(last) * step};
    for (std::int64_t i = first; i <= last; ++i) {
        const double at = static_cast<double>(i) * step;
        axis.ticks.push_back({at, tick_label(at)});
    }
    return axis;
}

namespace {

template <class Label>
ChartAxis ruler(double extent, int intervals, double finest, Label label) {
    ChartAxis axis = value_axis(0, extent, intervals, finest);
    axis.high = extent;
    std::erase_if(axis.ticks, [&](const Tick& tick) { return tick.at > extent; });
    for (Tick& tick : axis.ticks) tick.label = label(tick.at);
    return axis;
}

}  // namespace

ChartAxis step_axis(std::int64_t extent, int intervals) {
    return ruler(static_cast<double>(extent), intervals, 1,
                 [](double step) { return step == 0 ? "step 0" : format_count(step); });
}

ChartAxis time_axis(double seconds, int intervals) {
    return ruler(std::max(seconds, 0.001), intervals, 0.001,
                 [](double at) { return fmt::format("{:g} s", at); });
}

}  // namespace feedscope
