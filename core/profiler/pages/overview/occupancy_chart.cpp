#include "feedscope/pages/overview/occupancy_chart.h"

#include <fmt/format.h>

#include <algorithm>

#include "feedscope/base/units.h"
#include "feedscope/pages/overview/overview_curves.h"

namespace feedscope {

Chart occupancy_chart(const RunInfo& info, std::span<const OccupancyRecord> occupancy) {
    Chart chart{{"Tier occupancy"}};
    std::vector<Tier> tiers;
    std::copy_if(kKeepingTiers.begin(), kKeepingTiers.end(), std::back_inserter(tiers),
                 [&](Tier tier) { return info.budget_bytes[tier] > 0; });
    if (tiers.empty() || occupancy.empty()) {
        chart.why_empty = tiers.empty() ? "Every tier is off." : "No occupancy was recorded.";
        return chart;
    }

    std::int64_t peak = 0;
    for (const OccupancyRecord& record : occupancy) {
        for (const Tier tier : tiers) peak = std::max(peak, record.used_bytes[tier]);
    }
    const auto unit = static_cast<double>(peak >= kGiB ? kGiB : peak >= kMiB ? kMiB : kKiB);
    chart.heading.caption = fmt::format("{} in use", peak >= kGiB ? "GiB" : peak >= kMiB ? "MiB" : "KiB");
    chart.y = value_axis(0, static_cast<double>(peak) / unit, 4, 0.1);
    chart.x = time_axis(occupancy.back().time_s, 14);
    for (const Tier tier : tiers) {
        const bool emulated = tier == Tier::Vram && info.device == "emulated";
        chart.heading.legend.push_back(
            {fmt::format("{}{}", title_of(tier), emulated ? " (emulated)" : ""), ink_of(tier)});
        chart.series.push_back({Series::Style::Line, ink_of(tier)});
    }

    const std::int64_t stride = divide_up(std::ssize(occupancy), kMostColumns);
    for (std::int64_t i = (std::ssize(occupancy) - 1) % stride; i < std::ssize(occupancy); i += stride) {
        const OccupancyRecord& record = occupancy[i];
        std::string hover =
            fmt::format("At {} s, step {}", format_figure(record.time_s), format_count(record.step));
        for (std::size_t t = 0; t < tiers.size(); ++t) {
            const std::int64_t used = record.used_bytes[tiers[t]];
            chart.series[t].values.emplace_back(static_cast<double>(used) / unit);
            hover += fmt::format("\n{} {}", title_of(tiers[t]), format_bytes(used));
        }
        chart.columns.push_back({chart.columns.empty() ? 0 : chart.columns.back().to, record.time_s, hover});
    }
    return chart;
}

}  // namespace feedscope
