#include "feedscope/pages/tiers/dataset_map.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "feedscope/base/error.h"
#include "feedscope/history/recorded_pipeline.h"
#include "feedscope/pages/overview/overview.h"
#include "feedscope/pipeline/pipeline_file.h"

namespace feedscope {
namespace {

// Beyond this, the order of next use is of evenly spaced samples, so that scrubbing stays quick.
constexpr std::int64_t kMostRankedPicks = 1 << 16;

std::string share_of(std::int64_t part, std::int64_t whole) {
    return format_percent(static_cast<double>(part) / static_cast<double>(whole)) + "%";
}

std::string span_of(std::string_view noun, std::int64_t first, std::int64_t last) {
    return first == last ? fmt::format("{} {}", noun, format_count(first))
                         : fmt::format("{}s {} to {}", noun, format_count(first), format_count(last));
}

// The samples in the map's order. Ranges of places leave out their end.
class Lineup {
public:
    // By number if `order` is null. The selected sample always has a place.
    Lineup(const Whereabouts& whereabouts, const PlannedOrder* order, std::int64_t step,
           std::optional<std::int64_t> selected)
        : whereabouts_(whereabouts), order_(order) {
        if (order == nullptr) return;
        stride_ = divide_up(whereabouts.samples(),
                            std::max<std::int64_t>(kMostRankedPicks / order->repeats(), 1024));
        for (std::int64_t first = 0; first < whereabouts.samples(); first += stride_) {
            const std::int64_t sample =
                selected && *selected / stride_ == first / stride_ ? *selected : first;
            uses_.emplace_back(order->next_use(sample, step), sample);
        }
        std::sort(uses_.begin(), uses_.end());
    }

    std::int64_t size() const { return order_ ? std::ssize(uses_) : whereabouts_.samples(); }
    std::int64_t stride() const { return stride_; }
    std::int64_t sample_at(std::int64_t place) const { return order_ ? uses_[place].second : place; }
    Tier tier_at(std::int64_t place) const { return whereabouts_.of(sample_at(place)); }

    std::int64_t place_of(std::int64_t sample) const {
        if (order_ == nullptr) return sample;
        return std::find_if(uses_.begin(), uses_.end(),
                            [&](const auto& use) { return use.second == sample; }) -
               uses_.begin();
    }

    PerTier<std::int64_t> count(std::int64_t first, std::int64_t end) const {
        if (order_ == nullptr) return whereabouts_.count(first, end);
        PerTier<std::int64_t> counts;
        for (; first < end; ++first) ++counts[tier_at(first)];
        return counts;
    }

    // Looks from `from` on and then from `first`; the range must have one.
    std::int64_t next_in(Tier tier, std::int64_t from, std::int64_t first, std::int64_t end) const {
        for (;; ++from) {
            if (from == end) from = first;
            if (tier_at(from) == tier) return sample_at(from);
        }
    }

    std::string start(std::int64_t place) const {
        if (order_ == nullptr) return (place == 0 ? "sample " : "") + format_count(place);
        if (!has_use(place)) return "later";
        return (place == 0 ? "next use: step " : "") + format_count(use_at(place));
    }

    std::string extent(std::int64_t first, std::int64_t end) const {
        if (order_ == nullptr) return span_of("Sample", first, end - 1);
        if (!has_use(first)) return "Not used in this epoch or the next";
        const std::string steps = has_use(end - 1) ? span_of("step", use_at(first), use_at(end - 1))
                                                   : "step " + format_count(use_at(first)) + " or later";
        return (use_at(first) < order_->planned_steps() ? "Next used at " : "Due after the run, at ") + steps;
    }

private:
    bool has_use(std::int64_t place) const { return uses_[place].first != Schedule::kBeyondHorizon; }
    std::int64_t use_at(std::int64_t place) const { return order_->step_at(uses_[place].first); }

    const Whereabouts& whereabouts_;
    const PlannedOrder* order_;
    std::int64_t stride_ = 1;
    std::vector<std::pair<Schedule::Time, std::int64_t>> uses_;
};

MapCell cell_of(const Lineup& lineup, std::int64_t first, std::int64_t end, std::int64_t step) {
    MapCell cell{lineup.count(first, end)};
    cell.hover = lineup.extent(first, end) + lines_of_tiers(cell.counts);
    for (const Tier tier : kTiers) {
        if (cell.counts[tier] > 0)
            cell.links[tier] = {Selection::of_sample(lineup.next_in(tier, first, first, end), step)};
    }
    return cell;
}

MapCellPanel panel_of(const Lineup& lineup, std::int64_t place, std::int64_t per_cell, std::int64_t step) {
    const std::int64_t first = place - place % per_cell;
    const std::int64_t end = std::min(first + per_cell, lineup.size());
    const PerTier<std::int64_t> counts = lineup.count(first, end);
    const auto link_to = [&](std::int64_t sample) { return Link{Selection::of_sample(sample, step)}; };
    constexpr PerTier<std::string_view> kPlaces{{"in VRAM", "in RAM", "on disk", "only in the source"}};
    MapCellPanel panel{
        .size = fmt::format("{} at step {}", format_counted(end - first, "sample"), format_count(step)),
        .extent = lineup.extent(first, end),
        .place = fmt::format("Sample {} is {}", lineup.sample_at(place), kPlaces[lineup.tier_at(place)]),
        .bar = bar_of_tiers(counts),
        .tiers = {.heading = {"Its cell"}, .columns = {{}, {"", 70, true}, {"", 70, true}}},
        .position =
            fmt::format("{} of {} in this cell", format_count(place - first + 1), format_count(end - first))};
    for (const Tier tier : kTiers) {
        const Ink ink = counts[tier] > 0 ? Ink::Text : Ink::Secondary;
        ListingRow& row = panel.tiers.rows.emplace_back();
        row.cells = {{std::string(title_of(tier)), ink, ink_of(tier)},
                     {format_count(counts[tier]), ink},
                     {share_of(counts[tier], end - first), ink}};
        if (counts[tier] > 0) row.link = link_to(lineup.next_in(tier, place + 1, first, end));
    }
    if (place > first) panel.previous = link_to(lineup.sample_at(place - 1));
    if (place + 1 < end) panel.next = link_to(lineup.sample_at(place + 1));
    return panel;
}

}  // namespace

std::optional<PlannedOrder> PlannedOrder::of(const RunInfo& info, const std::vector<PickTrace>& first_picks) {
    if (!info.offers().schedule) return std::nullopt;
    try {
        const Pipeline pipeline = recorded_pipeline(info);
        const LoaderSettings& loader = pipeline.loader;
        Schedule schedule({info.samples, loader.batch_size, loader.augment, loader.shuffle,
                           loader.drops_last(), info.seed, pipeline.run.steps, loader.rank,
                           loader.world_size});
        // Skipped samples leave gaps in what was delivered.
        auto pick = first_picks.begin();
        for (std::int64_t row = 0; row < schedule.rows_in(0) && pick != first_picks.end(); ++row) {
            if (schedule.key_at(0, row).sample == pick->sample) ++pick;
        }
        if (pick != first_picks.end() || schedule.steps() != info.steps_per_epoch) return std::nullopt;
        return PlannedOrder(std::move(schedule), info.epochs, loader.views());
    } catch (const ConfigError&) {
        return std::nullopt;
    }
}

Schedule::Time PlannedOrder::next_use(std::int64_t sample, std::int64_t after_step) const {
    const std::int64_t next = after_step + 1;
    return schedule_.next_use(sample, next / schedule_.steps(),
                              next % schedule_.steps() * schedule_.batch_size());
}

std::int64_t PlannedOrder::step_at(Schedule::Time time) const {
    const Schedule::Time per_epoch = schedule_.time_at(1, 0);
    return static_cast<std::int64_t>(time / per_epoch * schedule_.steps() +
                                     time % per_epoch / schedule_.batch_size());
}

DatasetMap dataset_map(const Whereabouts& whereabouts, std::int64_t step, const MapRequest& request,
                       const std::optional<PlannedOrder>& order) {
    const bool by_use = request.order == MapOrder::NextUse;
    std::optional<std::int64_t> selected = request.sample;
    if (selected && (*selected < 0 || *selected >= whereabouts.samples())) selected.reset();
    const Lineup lineup(whereabouts, by_use && order ? &*order : nullptr, step, selected);
    const std::int64_t per_cell = divide_up(lineup.size(), request.most_rows * request.most_columns);
    const std::int64_t cells = divide_up(lineup.size(), per_cell);

    DatasetMap map;
    map.heading.caption = fmt::format(
        "{}{}, {} to a cell", lineup.stride() > 1 ? fmt::format("1 in {} of ", lineup.stride()) : "",
        format_counted(whereabouts.samples(), "sample"), format_count(per_cell));
    if (by_use && !order) map.heading.caption = "by number: the order of the run's own sampler is not known";
    // Fewer cells keep the proportions of the full grid.
    map.rows = std::llround(
        std::ceil(std::sqrt(static_cast<double>(cells * request.most_rows) / request.most_columns)));
    for (std::int64_t first = 0; first < lineup.size(); first += per_cell) {
        if (first / per_cell % map.rows == 0) map.starts.push_back(lineup.start(first));
        map.cells.push_back(cell_of(lineup, first, std::min(first + per_cell, lineup.size()), step));
    }
    if (selected) {
        const std::int64_t place = lineup.place_of(*selected);
        map.selected = place / per_cell;
        map.panel = panel_of(lineup, place, per_cell, step);
    }
    return map;
}

std::vector<LegendEntry> legend_of_tiers(const PerTier<std::int64_t>& counts) {
    std::vector<LegendEntry> legend;
    for (const Tier tier : kTiers) {
        if (counts[tier] > 0) legend.push_back({std::string(title_of(tier)), ink_of(tier)});
    }
    return legend;
}

std::vector<Stretch> bar_of_tiers(const PerTier<std::int64_t>& counts) {
    std::vector<Stretch> amounts;
    for (const Tier tier : kTiers) {
        if (counts[tier] > 0)
            amounts.push_back(
                {0, static_cast<double>(counts[tier]), ink_of(tier), share_of(counts[tier], counts.sum())});
    }
    return stacked(std::move(amounts));
}

std::string lines_of_tiers(const PerTier<std::int64_t>& counts) {
    std::string lines;
    for (const Tier tier : kTiers) {
        if (counts[tier] == 0) continue;
        lines += fmt::format("\n{} {} ({})", title_of(tier), format_count(counts[tier]),
                             share_of(counts[tier], counts.sum()));
    }
    return lines;
}

}  // namespace feedscope
