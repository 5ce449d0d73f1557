#include "feedscope/pages/tiers/tier_epochs.h"

#include <fmt/format.h>

#include <algorithm>

#include "feedscope/chart/no_steps.h"
#include "feedscope/pages/tiers/dataset_map.h"

namespace feedscope {
namespace {

constexpr std::size_t kMostEpochRows = 4;
constexpr std::int64_t kMostEpochColumns = 100;
constexpr std::size_t kMostDividedColumns = 30;
constexpr std::size_t kMostMissColumns = 3;

struct EpochGroup {
    std::int64_t first = 0;
    std::int64_t last = 0;
    PerTier<std::int64_t> served;
    std::optional<Link> link;

    std::string title() const {
        return first == last ? "Epoch " + format_count(first)
                             : fmt::format("Epochs {} to {}", format_count(first), format_count(last));
    }
};

// The first epoch stays alone, since it finds the tiers empty.
std::vector<EpochGroup> groups_of(std::span<const EpochRecord> epochs, bool has_steps) {
    const std::int64_t width = divide_up(std::ssize(epochs), kMostEpochColumns);
    std::vector<EpochGroup> groups;
    std::int64_t first_step = 0;

    for (std::int64_t i = 0; const EpochRecord& epoch : epochs) {
        if (i == 1 || i % width == 0) {
            groups.push_back({epoch.epoch});
            first_step = epoch.first_step;
        }
        ++i;

        groups.back().last = epoch.epoch;
        groups.back().served += epoch.served;
        const std::int64_t last_step = std::max(epoch.first_step + epoch.steps - 1, first_step);
        if (has_steps) groups.back().link = {Selection::of_steps(first_step, last_step)};
    }
    return groups;
}

Chart chart_of(const std::vector<EpochGroup>& groups, const Heading& heading) {
    Chart chart{heading};
    const std::int64_t first = groups.front().first;
    const std::int64_t epochs = groups.back().last + 1 - first;
    chart.x = {static_cast<double>(first), static_cast<double>(first + epochs)};
    for (const Tick& tick : step_axis(epochs, 6).ticks) {
        const double epoch = chart.x.low + tick.at;
        if (epoch < chart.x.high)
            chart.x.ticks.push_back({epoch + 0.5, (tick.at == 0 ? "epoch " : "") + format_count(epoch)});
    }
    chart.y = {0, 1, {{0, "0"}, {0.5, "50%"}, {1, "100%"}}};
    for (auto tier = kTiers.rbegin(); tier != kTiers.rend(); ++tier)
        chart.series.push_back({Series::Style::Bars, ink_of(*tier)});
    for (const EpochGroup& group : groups) {
        chart.columns.push_back({static_cast<double>(group.first), static_cast<double>(group.last + 1),
                                 group.title() + ", samples served" + lines_of_tiers(group.served),
                                 group.link});
        if (groups.size() <= kMostDividedColumns && group.first > first)
            chart.marks.push_back({Mark::Kind::Epoch, static_cast<double>(group.first)});
        const std::vector<Stretch> bar = bar_of_tiers(group.served);
        for (Series& series : chart.series) {
            const auto found = std::find_if(bar.begin(), bar.end(),
                                            [&](const Stretch& part) { return part.ink == series.ink; });
            const Stretch part = found == bar.end() ? Stretch() : *found;
            series.values.emplace_back(part.to);
            series.lows.push_back(part.from);
            series.labels.push_back(part.label);
        }
    }
    return chart;
}

Cell count_cell(std::int64_t count) {
    return {format_count(count), count > 0 ? Ink::Text : Ink::Secondary};
}

}  // namespace

ServedEpochs served_epochs(std::span<const EpochRecord> epochs, const RunInfo& info, const RunState& state) {
    ServedEpochs served{{.heading = {"Who served each epoch"}, .columns = {{"", 124}, {}}}};
    if (epochs.empty()) {
        served.few.why_empty = why_no_steps({}, state);
        return served;
    }
    const std::vector<EpochGroup> groups = groups_of(epochs, info.recorded);
    PerTier<std::int64_t> all;
    for (const EpochGroup& group : groups) all += group.served;
    served.few.heading.legend = legend_of_tiers(all);
    // A narrow window has no room for the whole title beside a full legend.
    if (served.few.heading.legend.size() == kTiers.size()) served.few.heading.title = "Who served";
    if (groups.size() > kMostEpochRows) {
        served.many = chart_of(groups, served.few.heading);
        return served;
    }
    for (const EpochGroup& group : groups) {
        const bool growing = state.is_live() && &group == &groups.back();
        const std::int64_t picks = group.served.sum();
        served.few.rows.push_back(
            {{{.text = group.title(),
               .note = growing ? format_count(picks) + " so far" : format_counted(picks, "sample")},
              {.bar = bar_of_tiers(group.served)}},
             group.link});
    }
    return served;
}

void MissTally::add(const StepRecord& step, const std::vector<PickTrace>& picks, std::uint64_t seed) {
    PerReason<std::int64_t>& counts = epochs_[step.epoch];
    PerReason<const PickTrace*> last;
    for (const PickTrace& pick : picks) {
        if (pick.served != Tier::Source) continue;
        ++counts[pick.miss];
        last[pick.miss] = &pick;
    }
    for (const PickTrace* pick : last.values) {
        if (pick == nullptr) continue;
        const PickKey key{pick->sample, pick->repeat, static_cast<std::uint64_t>(step.epoch), seed};
        latest_[pick->miss] = {Selection::of_pick(key, step.step)};
    }
}

MissTally::PerReason<std::int64_t> MissTally::counts_of(std::span<const EpochRecord> epochs) const {
    PerReason<std::int64_t> counts;
    std::int64_t read = 0;
    for (const EpochRecord& epoch : epochs) {
        read += epoch.served[Tier::Source];
        if (const auto found = epochs_.find(epoch.epoch); found != epochs_.end()) counts += found->second;
    }
    counts[MissReason::None] += read - counts.sum();
    return counts;
}

Listing MissTally::listing(std::span<const EpochRecord> epochs, std::int64_t focus) const {
    std::vector<std::span<const EpochRecord>> parts;
    if (epochs.size() > kMostMissColumns) {
        const auto place = std::ranges::lower_bound(epochs, focus, {}, &EpochRecord::epoch) - epochs.begin();
        parts = {epochs.first(1),
                 epochs.subspan(std::clamp<std::int64_t>(place, 1, std::ssize(epochs) - 1), 1), epochs};
    } else {
        for (const EpochRecord& epoch : epochs) parts.emplace_back(&epoch, 1);
    }
    Listing listing{.heading = {"Misses by reason", "samples"}, .columns = {{"Reason"}}};
    std::vector<PerReason<std::int64_t>> columns;
    ListingRow total{.cells = {{"Source reads"}}, .strong = true};
    for (const std::span<const EpochRecord> part : parts) {
        const std::string title =
            part.size() > 1 ? "All epochs" : "Epoch " + format_count(part.front().epoch);
        columns.push_back(counts_of(part));
        total.cells.push_back({format_count(columns.back().sum())});
        const auto letters =
            std::max({title.size() * 7, total.cells.back().text.size() * 8, std::size_t{56}});
        listing.columns.push_back(
            {title, static_cast<int>(letters) + (columns.size() == parts.size() ? 17 : 10), true});
    }
    for (const MissReason reason : {MissReason::FirstUse, MissReason::Evicted, MissReason::NoRoom,
                                    MissReason::TooLarge, MissReason::TierOff}) {
        ListingRow& row = listing.rows.emplace_back(ListingRow{.link = latest_[reason]});
        row.cells.push_back({std::string(title_of(reason)), row.link ? Ink::Text : Ink::Secondary});
        for (const auto& counts : columns) row.cells.push_back(count_cell(counts[reason]));
    }
    if (const std::int64_t lost = counts_of(epochs)[MissReason::None]; lost > 0)
        listing.heading.caption += fmt::format(" · {} without a known reason", format_count(lost));
    listing.rows.push_back(std::move(total));
    return listing;
}

}  // namespace feedscope
