#include "feedscope/pages/data/values_chart.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "feedscope/analysis/batch_values.h"
#include "feedscope/base/units.h"

namespace feedscope {
namespace {

// In order, and few enough to draw.
std::vector<FieldValues> windows_of_field(const SessionReader& session, const std::string& field) {
    constexpr std::int64_t kMostWindows = 200;
    constexpr double kLargestDrawn = 1e100;
    std::vector<FieldValues> windows = session.field_values();
    const std::int64_t steps = session.step_count();
    std::erase_if(windows, [&](const FieldValues& each) {
        const double size =
            std::abs(each.min) + std::abs(each.max) + std::abs(each.mean) + std::abs(each.std);
        return each.name != field || each.count <= 0 || each.first_step < 0 || each.first_step >= steps ||
               each.last_step < each.first_step || !std::isless(size, kLargestDrawn);
    });
    const std::int64_t width = steps / kMostWindows + 1;
    std::vector<FieldValues> merged;
    for (FieldValues& window : windows) {
        window.last_step = std::min(window.last_step, steps - 1);
        const bool shares_a_column =
            !merged.empty() && merged.back().first_step / width == window.first_step / width;
        shares_a_column ? merge(merged.back(), window) : merged.push_back(window);
    }
    return merged;
}

}  // namespace

Chart values_chart(const SessionReader& session, const std::string& field) {
    const std::vector<FieldValues> windows = windows_of_field(session, field);
    if (windows.empty()) return {{"Through the run"}, "No values were measured."};
    Chart chart{{"Field " + field,
                 "through the run",
                 {{"min and max", Ink::Secondary}, {"mean ± std", Ink::Read}, {"mean", Ink::Accent}}}};
    for (const Ink ink : {Ink::Read, Ink::Read, Ink::Secondary, Ink::Secondary, Ink::Accent})
        chart.series.push_back({Series::Style::Line, ink});
    FieldValues all = windows.front();
    for (std::optional<std::int64_t> epoch; const FieldValues& each : windows) {
        const Selection steps = Selection::of_steps(each.first_step, each.last_step);
        chart.columns.push_back(
            {static_cast<double>(each.first_step), static_cast<double>(each.last_step + 1),
             fmt::format("{}\nrange {}\nmean {}, std {}", steps.to_string(), range_of(each),
                         format_wide_figure(each.mean), format_wide_figure(each.std)),
             Link{steps}});
        const std::array levels{std::max(each.mean - each.std, each.min),
                                std::min(each.mean + each.std, each.max), each.min, each.max, each.mean};
        for (std::size_t line = 0; line < levels.size(); ++line)
            chart.series[line].values.emplace_back(levels[line]);
        merge(all, each);
        if (std::exchange(epoch, each.epoch) != each.epoch)
            chart.marks.push_back(
                {Mark::Kind::Epoch, chart.columns.back().from, fmt::format("Epoch {}", each.epoch)});
    }
    chart.x = step_axis(windows.back().last_step + 1, 10);
    chart.y = value_axis(all.min, all.max, 5, 1e-6 * std::max({std::abs(all.min), std::abs(all.max), 1.0}));
    return chart;
}

}  // namespace feedscope
