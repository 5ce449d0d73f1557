#include "feedscope/pages/latency/latency_histogram.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "feedscope/pages/tiers/dataset_map.h"

namespace feedscope {
namespace {

constexpr double kBarsPerDecade = 12;
// A lone outlier matters most, so its bar is never lower than this part of the axis.
constexpr double kLowestBar = 0.025;

std::string time_text(double time_ms) {
    if (time_ms < 0.9995) return fmt::format("{:.3g} µs", time_ms * 1000);
    return time_ms < 999.5 ? fmt::format("{:.3g} ms", time_ms) : fmt::format("{:.3g} s", time_ms / 1000);
}

ChartAxis decades(double low, double high) {
    ChartAxis axis{std::floor(low), std::ceil(high)};
    const auto count = static_cast<int>(axis.high - axis.low);
    for (int decade = 0; decade <= count; decade += count > 6 ? 2 : 1) {
        for (const double factor : {1, 2, 5}) {
            const double at = axis.low + decade + std::log10(factor);
            if (factor == 1 || (count <= 2 && decade < count))
                axis.ticks.push_back({at, time_text(std::pow(10, at))});
        }
    }
    return axis;
}

// Percentiles that would be written over each other share a label.
std::vector<Mark> percentile_marks(const LatencyFigures& figures, const ChartAxis& axis) {
    std::vector<Mark> marks;
    std::size_t labelled = 0;
    for (const auto& [name, time_ms] :
         {std::pair{"p50", figures.p50}, {"p90", figures.p90}, {"p99", figures.p99}}) {
        if (!(time_ms > 0)) continue;
        const double x = std::log10(time_ms);
        const bool crowded =
            !marks.empty() && axis.share(x) - axis.share(marks[labelled].x) <
                                  0.045 + 0.03 * static_cast<double>(marks[labelled].label.size());
        if (crowded) {
            marks[labelled].label += std::string(", ") + (name + 1);
            marks[labelled].detail.clear();
            marks.push_back({Mark::Kind::Percentile, x});
        } else {
            labelled = marks.size();
            marks.push_back({Mark::Kind::Percentile, x, name, time_text(time_ms)});
        }
    }
    return marks;
}

}  // namespace

std::string format_short_count(double count) {
    if (count < 100'000) return format_count(count);
    return count < 999'500 ? format_figure(count / 1e3) + "k" : format_figure(count / 1e6) + "M";
}

int LatencyHistogram::bar_of(double time_ms) {
    return static_cast<int>(std::floor(std::log10(std::min(time_ms, 1e12)) * kBarsPerDecade));
}

std::pair<double, double> LatencyHistogram::stretch_of(double time_ms) {
    const int bar = bar_of(time_ms);
    return {bar / kBarsPerDecade, (bar + 1) / kBarsPerDecade};
}

Chart LatencyHistogram::chart(const LatencyFigures& figures, std::string_view noun,
                              std::optional<Ink> ink) const {
    Chart chart;
    PerTier<std::int64_t> all;
    std::int64_t tallest = 0;
    for (const auto& [number, bar] : bars_) {
        all += bar.counts;
        tallest = std::max(tallest, bar.counts.sum());
    }
    chart.heading.caption = std::string(noun);
    if (all.sum() < figures.count)
        chart.heading.caption += fmt::format(" · {} at zero", format_count(figures.count - all.sum()));
    if (!ink) chart.heading.legend = legend_of_tiers(all);
    chart.x = decades(bars_.begin()->first / kBarsPerDecade, (bars_.rbegin()->first + 1) / kBarsPerDecade);
    chart.y = value_axis(0, static_cast<double>(tallest), 4, 1);
    for (Tick& tick : chart.y.ticks) tick.label = format_short_count(tick.at);
    chart.marks = percentile_marks(figures, chart.x);
    for (auto tier = kTiers.rbegin(); tier != kTiers.rend(); ++tier)
        chart.series.push_back({Series::Style::Bars, ink.value_or(ink_of(*tier))});

    for (const auto& [number, bar] : bars_) {
        const auto [from, to] = stretch_of(bar.slowest_ms);
        const auto count = static_cast<double>(bar.counts.sum());
        chart.columns.push_back(
            {from, to,
             fmt::format("{} to {}: {} of {} {}{}\nThe slowest, {}, is {}", time_text(std::pow(10, from)),
                         time_text(std::pow(10, to)), format_count(count), format_count(figures.count), noun,
                         ink ? "" : lines_of_tiers(bar.counts), time_text(bar.slowest_ms),
                         bar.slowest.to_string()),
             Link{bar.slowest}});
        const double scale = std::max(1.0, kLowestBar * chart.y.high / count);
        double reached = 0;
        for (auto series = chart.series.rbegin(); const Tier tier : kTiers) {
            reached += static_cast<double>(bar.counts[tier]) * scale;
            series++->values.emplace_back(reached);
        }
    }
    return chart;
}

}  // namespace feedscope
