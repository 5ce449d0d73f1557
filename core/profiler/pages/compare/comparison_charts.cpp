#include "feedscope/pages/compare/comparison_charts.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "feedscope/base/units.h"

namespace feedscope {
namespace {

constexpr double kMostComparedColumns = 120;
constexpr double kSlack = 1e-9;  // for rounding errors

// The steps of one run that fall in one column.
struct Sums {
    double seconds = 0;
    double picks = 0;
    double hits = 0;
    double wait_s = 0;
    double loss = 0;
    double losses = 0;
    const PacedStep* longest_wait = nullptr;
    const PacedStep* highest_loss = nullptr;
};

struct ComparedCurves {
    std::array<std::vector<Sums>, 2> sides;
    double width = 0;  // of a column, in epochs
    double end = 0;
    std::optional<std::size_t> linked;
    bool has_own_loop = false;  // whose epochs need not be whole
};

struct Measure {
    std::string title;
    std::string unit;
    double (*value_of)(const Sums&);  // not finite where a column has none
    const PacedStep* Sums::*outstanding = &Sums::longest_wait;
    std::string why_empty = "Neither run recorded its steps.";
};

std::vector<Sums> sums_of(const ChartedRun& run, double width, std::size_t columns) {
    std::vector<Sums> sums(columns);
    const double columns_per_step = epochs_before(1, run.info) / width;
    std::optional<double> last_end_s = 0;
    for (const PacedStep& step : run.steps) {
        const double place = std::clamp((static_cast<double>(step.step) + 0.5) * columns_per_step, 0.0,
                                        static_cast<double>(columns - 1));
        Sums& column = sums[static_cast<std::size_t>(place)];
        if (std::isfinite(step.loss)) {
            column.loss += step.loss;
            ++column.losses;
            if (!column.highest_loss || step.loss > column.highest_loss->loss) column.highest_loss = &step;
        }
        const double end_s = step.start_s + step.seconds();
        if (!step.paused) {
            column.seconds += end_s - last_end_s.value_or(step.start_s);
            column.picks += step.picks;
            column.hits += !run.info.offers().tiers ? NAN : static_cast<double>(step.hits);
            column.wait_s += step.wait_ms / 1000.0;
            if (!column.longest_wait || step.wait_ms > column.longest_wait->wait_ms)
                column.longest_wait = &step;
        }
        // A script's pauses lie between its steps, and mark none.
        last_end_s = step.paused || run.info.offers().script_figures ? std::nullopt : std::optional(end_s);
    }
    return sums;
}

Column column_of(const Chart& chart, const ComparedCurves& curves, const Measure& measure,
                 std::size_t index) {
    const double from = static_cast<double>(index) * curves.width;
    const double to = index + 1 < curves.sides[0].size() ? from + curves.width : curves.end;
    const auto shown = [&](std::size_t side) {
        const std::optional<double> value = chart.series[side].values[index];
        return value ? format_wide_figure(*value) + " " + measure.unit : "none";
    };
    Column column{from, to, fmt::format("Epochs {:.2f} to {:.2f}\nA {}\nB {}", from, to, shown(0), shown(1))};
    if (!curves.linked) return column;
    if (const PacedStep* step = curves.sides[*curves.linked][index].*measure.outstanding) {
        column.link = {Selection::of_step(step->step)};
        column.hover += fmt::format("\nClick for step {} of {}",
                                    format_count(static_cast<double>(step->step)), "AB"[*curves.linked]);
    }
    return column;
}

Chart chart_of(const ComparedCurves& curves, const Measure& measure) {
    Chart chart{
        {measure.title, (measure.unit.empty() ? "mean" : measure.unit) +
                            (curves.has_own_loop ? ", over whole epochs' worth of steps" : ", over epochs")}};
    double low = 0;
    std::optional<double> high;
    for (const std::size_t side : {0, 1}) {
        Series& series = chart.series.emplace_back(Series{.ink = kComparedInks[side]});
        for (const Sums& sums : curves.sides[side]) {
            const double value = measure.value_of(sums);
            series.values.push_back(std::isfinite(value) ? std::optional(value) : std::nullopt);
            if (!std::isfinite(value)) continue;
            low = std::min(low, value);
            high = std::max(high.value_or(0), value);
        }
        chart.heading.legend.push_back(
            {fmt::format("{}{}", "AB"[side], series.last() ? "" : " has none"), series.ink});
    }
    if (!high) return {{measure.title}, measure.why_empty};

    for (std::size_t index = 0; index < curves.sides[0].size(); ++index)
        chart.columns.push_back(column_of(chart, curves, measure, index));
    chart.x = value_axis(0, curves.end, 6);
    chart.x.high = curves.end;
    std::erase_if(chart.x.ticks, [&](const Tick& tick) { return tick.at > curves.end + kSlack; });
    chart.y = value_axis(low, *high > low ? *high : low + 1, 3);
    return chart;
}

}  // namespace

double epochs_before(std::int64_t step, const RunInfo& info) {
    return static_cast<double>(step) / static_cast<double>(std::max<std::int64_t>(info.steps_per_epoch, 1));
}

std::vector<Chart> comparison_charts(const std::array<ChartedRun, 2>& runs) {
    ComparedCurves curves;
    double epochs = 0;
    double narrowest = 0;
    for (const std::size_t side : {0, 1}) {
        const auto& [info, steps, is_linked] = runs[side];
        epochs = std::max(epochs, epochs_before(steps.empty() ? 1 : steps.back().step + 1, info));
        // Prefetch delivers in bursts, so a column spans at least its depth.
        narrowest =
            std::max(narrowest, std::min(epochs_before(std::max<std::int64_t>(info.prefetch, 1), info), 1.0));
        if (is_linked) curves.linked = side;
        curves.has_own_loop |= info.offers().script_figures;
    }
    // No column straddles the start of an epoch, where the tiers' behaviour changes.
    narrowest = std::max(narrowest, epochs / kMostComparedColumns);
    curves.width = narrowest < 1 ? 1 / std::floor(1 / narrowest + kSlack) : std::ceil(narrowest - kSlack);
    // A short last one joins its neighbour.
    const double columns = std::max(std::round(epochs / curves.width), 1.0);
    curves.end = epochs;
    for (const std::size_t side : {0, 1})
        curves.sides[side] = sums_of(runs[side], curves.width, static_cast<std::size_t>(columns));

    Measure hits{"Hit rate", "%", [](const Sums& sums) { return 100 * sums.hits / sums.picks; }};
    if (!runs[0].info.offers().tiers && !runs[1].info.offers().tiers)
        hits.why_empty = "A DataLoader has no tiers.";
    return {chart_of(curves,
                     {"Throughput", "samples/s", [](const Sums& sums) { return sums.picks / sums.seconds; }}),
            chart_of(curves,
                     {"Waiting share", "%",
                      [](const Sums& sums) { return std::min(100 * sums.wait_s / sums.seconds, 100.0); }}),
            chart_of(curves, hits),
            chart_of(curves, {"Loss", "", [](const Sums& sums) { return sums.loss / sums.losses; },
                              &Sums::highest_loss, "Neither run recorded a finite loss."})};
}

}  // namespace feedscope
