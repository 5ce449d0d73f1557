#include "feedscope/analysis/comparison_charts.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "feedscope/base/units.h"

namespace feedscope {
namespace {

constexpr double kMostColumns = 200;

// The steps of one run that fall in one column.
struct Sums {
    double seconds = 0;
    double picks = 0;
    double wait_s = 0;
    double loss = 0;
    double losses = 0;
};

using Curves = std::array<std::vector<Sums>, 2>;

double epochs_done(const SessionReader& session) {
    std::int64_t steps = 0;
    for (const EpochRecord& epoch : session.epochs()) steps += epoch.steps;
    return static_cast<double>(steps) /
           static_cast<double>(std::max<std::int64_t>(session.info().steps_per_epoch, 1));
}

// Prefetch delivers in bursts, so a column spans at least its depth.
double narrowest_column(const RunInfo& info) {
    return std::min(static_cast<double>(info.prefetch) /
                        static_cast<double>(std::max<std::int64_t>(info.steps_per_epoch, 1)),
                    1.0);
}

std::vector<Sums> sums_of(const SessionReader& session, double width, std::size_t columns) {
    std::vector<Sums> sums(columns);
    const double steps_per_column =
        width * static_cast<double>(std::max<std::int64_t>(session.info().steps_per_epoch, 1));
    std::optional<double> last_end_s = 0;
    session.for_each_step(0, [&](const StepRecord& step) {
        const double place = std::clamp((static_cast<double>(step.step) + 0.5) / steps_per_column, 0.0,
                                        static_cast<double>(columns - 1));
        Sums& column = sums[static_cast<std::size_t>(place)];
        if (step.loss && std::isfinite(*step.loss)) {
            column.loss += *step.loss;
            ++column.losses;
        }
        const double end_s = step.start_s + (step.wait_ms + step.compute_ms) / 1000;
        if (!step.paused) {
            column.seconds += end_s - last_end_s.value_or(step.start_s);
            column.picks += static_cast<double>(step.served.sum());
            column.wait_s += step.wait_ms / 1000;
        }
        last_end_s = step.paused ? std::nullopt : std::optional(end_s);
    });
    return sums;
}

// `value_of` gives a column's value, which is not finite where it has none.
template <class Value>
Chart chart_of(const Curves& curves, double width, Heading heading, std::string why_empty, Value value_of) {
    Chart chart{std::move(heading)};
    double low = 0;
    std::optional<double> high;
    for (const std::size_t side : {0, 1}) {
        chart.heading.legend.push_back({side == 0 ? "A" : "B", kComparedInks[side]});
        Series& series = chart.series.emplace_back(Series{.ink = kComparedInks[side]});
        for (const Sums& sums : curves[side]) {
            const double value = value_of(sums);
            series.values.push_back(std::isfinite(value) ? std::optional(value) : std::nullopt);
            if (!std::isfinite(value)) continue;
            low = std::min(low, value);
            high = std::max(high.value_or(0), value);
        }
    }
    if (!high) return {{chart.heading.title}, std::move(why_empty)};

    for (std::size_t column = 0; column < curves[0].size(); ++column) {
        const double from = static_cast<double>(column) * width;
        const auto shown = [&](std::size_t side) {
            const std::optional<double> value = chart.series[side].values[column];
            return value ? format_wide_figure(*value) : "none";
        };
        chart.columns.push_back(
            {from, from + width,
             fmt::format("Epochs {:.2f} to {:.2f}\nA {}\nB {}", from, from + width, shown(0), shown(1))});
    }
    chart.x = value_axis(0, chart.columns.back().to, 10);
    chart.y = value_axis(low, *high, 4);
    return chart;
}

}  // namespace

std::vector<Chart> comparison_charts(const SessionReader& a, const SessionReader& b) {
    const double epochs = std::max(epochs_done(a), epochs_done(b));
    const double narrowest =
        std::max({narrowest_column(a.info()), narrowest_column(b.info()), epochs / kMostColumns});
    const double columns = std::max(std::floor(epochs / narrowest), 1.0);
    const double width = epochs / columns;
    const Curves curves{sums_of(a, width, static_cast<std::size_t>(columns)),
                        sums_of(b, width, static_cast<std::size_t>(columns))};

    const char* const unrecorded = "Neither run recorded its steps.";
    return {chart_of(curves, width, {"Throughput", "picks/s, over epochs"}, unrecorded,
                     [](const Sums& sums) { return sums.picks / sums.seconds; }),
            chart_of(curves, width, {"Waiting share", "%, over epochs"}, unrecorded,
                     [](const Sums& sums) { return std::min(100 * sums.wait_s / sums.seconds, 100.0); }),
            chart_of(curves, width, {"Loss", "mean, over epochs"}, "Neither run recorded a loss.",
                     [](const Sums& sums) { return sums.loss / sums.losses; })};
}

}  // namespace feedscope
