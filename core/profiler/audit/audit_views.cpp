#include "feedscope/audit/audit_views.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "feedscope/base/units.h"

namespace feedscope {
namespace {

using Level = AuditFinding::Level;

// Views that are all alike are put down to chance while that is likelier than this.
constexpr double kLeastViewChance = 1e-4;

// Of each view with the first of its group.
struct Comparisons {
    std::int64_t count = 0;
    std::int64_t changed = 0;
    std::set<std::int64_t> samples;
    ChecksumRecord first;  // the first such pair
    ChecksumRecord second;

    bool are_too_alike(double chance) const {
        return changed == 0 && std::pow(chance, static_cast<double>(count)) < kLeastViewChance;
    }
};

// A group is the views of one sample for which `group_of` agrees.
template <class Group>
Comparisons compare_within(std::span<const ChecksumRecord> views, Group group_of) {
    std::map<std::pair<std::int64_t, std::uint64_t>, const ChecksumRecord*> firsts;
    Comparisons found;
    for (const ChecksumRecord& view : views) {
        const auto [first, is_new] = firsts.try_emplace({view.key.sample, group_of(view.key)}, &view);
        if (is_new) continue;
        if (found.count++ == 0) std::tie(found.first, found.second) = std::pair(*first->second, view);
        found.changed += view.checksum != first->second->checksum ? 1 : 0;
        found.samples.insert(view.key.sample);
    }
    return found;
}

std::string scope_of(const Comparisons& found) {
    return fmt::format("{} of {}", format_counted(found.count, "later view"),
                       format_counted(std::ssize(found.samples), "checksummed sample"));
}

AuditFinding warning(std::string title, const Comparisons& found, std::string advice) {
    return {Level::Warning,
            "views",
            std::move(title),
            fmt::format("No byte changed in {}; {} equals {}, for one.", scope_of(found),
                        found.second.key.to_string(), found.first.key.to_string()),
            std::move(advice),
            Selection::of_pick(found.second.key, found.second.step)};
}

std::string how_to_vary(const RunInfo& info) {
    if (info.is_watched()) {
        return fmt::format(
            "{} should give a new view each time. See that nothing seeds torch, random or NumPy with a "
            "constant in __getitem__, and that the dataset does not keep transformed samples.",
            info.random_steps);
    }
    if (info.own_transform) {
        return "If the program's transform is meant to augment, draw from each key's rng(), which differs by "
               "sample, repeat and epoch.";
    }
    return fmt::format(
        "Check that {} can change this data: a crop as large as the picture has nowhere to move, for "
        "example.",
        info.random_steps);
}

AuditFinding judge_fixed_views(const Comparisons& all, const RunInfo& info) {
    if (info.augment > 1) {
        return warning(
            fmt::format("Each sample comes as {} identical copies", info.augment), all,
            "No transform is random, so loader.augment only repeats the data. Add a random transform, or set "
            "loader.augment to 1.");
    }
    return {Level::Passed, "views",
            info.is_watched() ? "Views do not change, and no transform is known to be random"
                              : "Views do not change, and no transform is random",
            fmt::format("Compared {}.", scope_of(all))};
}

}  // namespace

std::vector<ChecksumRecord> distinct_views(std::vector<ChecksumRecord> checksums) {
    std::ranges::stable_sort(checksums, {}, [](const ChecksumRecord& view) { return view.key.epoch; });
    std::set<std::tuple<std::int64_t, std::int64_t, std::uint64_t>> keys;
    std::erase_if(checksums, [&](const ChecksumRecord& view) {
        return !keys.emplace(view.key.sample, view.key.repeat, view.key.epoch).second;
    });
    return checksums;
}

void count_identical_views(std::span<const ChecksumRecord> views, std::span<EpochAudit> epochs) {
    for (EpochAudit& epoch : epochs) epoch.views_compared = epoch.identical_views = 0;
    std::map<std::int64_t, std::set<std::uint32_t>> checksums;
    for (const ChecksumRecord& view : views) {
        const auto number = static_cast<std::int64_t>(view.key.epoch);
        const auto epoch = std::ranges::lower_bound(epochs, number, {}, &EpochAudit::epoch);
        if (epoch == epochs.end() || epoch->epoch != number) continue;
        std::set<std::uint32_t>& earlier = checksums[view.key.sample];
        epoch->views_compared += earlier.empty() ? 0 : 1;
        epoch->identical_views += earlier.insert(view.checksum).second ? 0 : 1;
    }
}

AuditFinding judge_views(std::span<const ChecksumRecord> views, const RunInfo& info) {
    const Comparisons all = compare_within(views, [](const PickKey&) { return 0; });
    if (all.count == 0)
        return open_check("views", "No views to compare", "No checksummed sample has come a second time.");
    const double chance = info.same_view_chance;
    if (all.changed == 0 && chance >= 1) return judge_fixed_views(all, info);
    if (all.are_too_alike(chance)) return warning("Views never change", all, how_to_vary(info));
    if (all.changed == 0) {
        return open_check("views", "Too few views to judge",
                          fmt::format("No byte changed in {}, which may be chance.", scope_of(all)));
    }
    const Comparisons by_epoch = compare_within(views, [](const PickKey& key) { return key.repeat; });
    if (by_epoch.are_too_alike(chance))
        return warning("Views are the same in every epoch", by_epoch, how_to_vary(info));
    const Comparisons by_repeat = compare_within(views, [](const PickKey& key) { return key.epoch; });
    if (by_repeat.are_too_alike(chance))
        return warning("A sample's repeats in an epoch are identical", by_repeat, how_to_vary(info));
    return {Level::Passed, "views", "Views change",
            fmt::format("{} of {} differ from the first.", format_count(all.changed), scope_of(all))};
}

}  // namespace feedscope
