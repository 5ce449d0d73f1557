#include "feedscope/pages/data/data_panels.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <span>

#include "feedscope/base/units.h"

namespace feedscope {
namespace {

constexpr std::size_t kMostRows = 1000;

template <class Item>
std::span<const Item> listed(const std::vector<Item>& items) {
    return std::span(items).first(std::min(items.size(), kMostRows));
}

// Adds the findings to the list, the filters and the flags, the gravest first.
class FindingsLister {
public:
    FindingsLister(const DataCheck& check, const std::string& source_path, DataPanels& panels)
        : check_(check), source_path_(source_path), panels_(panels) {}

    void list() {
        Listing& listing = panels_.findings.listing;
        listing = {.heading = {"Findings"}, .why_empty = "None.", .columns = {{}}};
        begin("Unreadable");
        for (const UnreadableSample& each : check_.unreadable)
            add({each.sample}, each.origin, each.reason, {"unreadable", Ink::Violation});
        begin("With NaN or Inf");
        for (const NonFiniteSample& each : check_.non_finite)
            add({each.sample}, each.origin, fmt::format("{} in {}[{}]", each.value, each.field, each.element),
                {"not finite", Ink::Violation});
        for (std::size_t split = 0; split < check_.splits.size(); ++split) list_shared(split);
        list_duplicates();
        begin("Blank");
        for (const OddPicture& each : check_.blank)
            add({each.sample}, each.origin, "blank", {"blank", Ink::Wait});
        begin("Tiny");
        for (const OddPicture& each : check_.tiny)
            add({each.sample}, each.origin, fmt::format("tiny: {}×{}", each.size.height, each.size.width),
                {"tiny", Ink::Wait});
        std::erase_if(panels_.filters,
                      [](const DataFilter& each) { return each.samples && each.samples->empty(); });
        if (all_ > listing.rows.size())
            listing.heading.caption = format_count(listing.rows.size()) + " of " + format_count(all_);
    }

private:
    void list_shared(std::size_t split) {
        const std::filesystem::path path = check_.splits[split].path;
        begin("Shared with " + check_.splits[split].name());
        for (const Likeness& each : check_.splits[split].shared) {
            panels_.outsiders.push_back({split, each.other_sample});
            const std::int64_t outsider = -std::ssize(panels_.outsiders);
            const Ink ink = each.is_exact ? Ink::Violation : Ink::Wait;
            panels_.flags[outsider] = {"other split", ink};
            add({each.sample, outsider}, each.origin,
                (each.is_exact ? "same as " : "like ") + short_origin(each.other_origin, path.parent_path()),
                {"shared", ink});
        }
    }

    void list_duplicates() {
        const auto flag = [](bool labels_differ, const char* word) {
            return labels_differ ? LegendEntry{"labels differ", Ink::Violation}
                                 : LegendEntry{word, Ink::Compute};
        };
        begin("Duplicates");
        for (const bool differ : {true, false}) {
            for (const DuplicateGroup& group : check_.duplicates) {
                if (group.labels_differ != differ) continue;
                const std::string more = group.samples.size() > 2
                                             ? " and " + format_count(group.samples.size() - 2) + " more"
                                             : "";
                add(group.samples, group.origins[0],
                    (differ ? "other label, same as " : "same as ") +
                        short_origin(group.origins[1], source_path_) + more,
                    flag(differ, "duplicate"));
            }
        }
        begin("Nearly equal");
        for (const Likeness& each : check_.near_duplicates) {
            add({each.sample, each.other_sample}, each.origin,
                (each.labels_differ ? "other label, like " : "like ") +
                    short_origin(each.other_origin, source_path_),
                flag(each.labels_differ, "alike"));
        }
    }

    void begin(std::string kind) {
        panels_.filters.push_back({std::move(kind), std::vector<std::int64_t>()});
        rows_left_ = kMostRows;
    }

    void add(std::vector<std::int64_t> samples, const std::string& origin, std::string note,
             const LegendEntry& flag) {
        // A damaged file has no samples to show.
        if (samples.front() < 0) samples.clear();
        for (const std::int64_t sample : samples) {
            panels_.flags.try_emplace(sample, flag);
            panels_.filters.back().samples->push_back(sample);
        }
        ++all_;
        if (rows_left_ == 0) return;
        --rows_left_;
        panels_.findings.listing.rows.push_back(
            {{{.text = short_origin(origin, source_path_), .key = flag.ink, .note = std::move(note)}},
             samples.empty() ? std::nullopt : std::optional(Link{Selection::of_sample(samples.front())})});
        panels_.findings.filters.push_back({"One finding", std::move(samples)});
    }

    const DataCheck& check_;
    const std::string& source_path_;
    DataPanels& panels_;
    std::size_t rows_left_ = 0;  // of the present kind
    std::size_t all_ = 0;
};

template <class Item, class Name>
Listing counts_of(std::string title, const std::vector<Item>& items, Name name_of) {
    Listing listing{
        .heading = {std::move(title), items.size() > kMostRows
                                          ? format_count(kMostRows) + " of " + format_count(items.size())
                                          : format_count(items.size())},
        .columns = {{}, {"", 70}, {"", 70, true}}};
    std::int64_t most = 1;
    for (const Item& item : items) most = std::max(most, item.count);
    for (const Item& item : listed(items)) {
        Cell bar;
        if (item.count > 0)
            bar.bar = {{0, static_cast<double>(item.count) / static_cast<double>(most), Ink::Accent}};
        listing.rows.push_back({{{name_of(item)}, bar, {format_count(item.count)}}});
    }
    return listing;
}

Listing levels_of(const DataCheck& check) {
    Listing listing{.heading = {"Levels", "of " + check.main_field + ", for normalize"},
                    .columns = {{"", 56}, {.is_number = true}}};
    if (check.mean.empty() || !check.suits_normalize()) return listing;
    listing.rows = {{{{"mean", Ink::Secondary}, {fmt::format("{:.4g}", fmt::join(check.mean, ", "))}}},
                    {{{"std", Ink::Secondary}, {fmt::format("{:.4g}", fmt::join(check.deviation, ", "))}}}};
    return listing;
}

}  // namespace

std::string verdict_of(const DataCheck& check) {
    std::vector<std::string> parts;
    const auto add = [&](std::size_t count, const std::string& what) {
        if (count > 0) parts.push_back(format_count(count) + " " + what);
    };
    add(check.unreadable.size(), "unreadable");
    add(check.non_finite.size(), "with NaN or Inf");
    for (const CheckedSplit& split : check.splits) {
        const std::size_t exact = std::ranges::count_if(split.shared, &Likeness::is_exact);
        add(exact, "also in " + split.name());
        add(split.shared.size() - exact, "nearly equal to one in " + split.name());
    }
    if (!check.duplicates.empty())
        parts.push_back(format_counted(std::ssize(check.duplicates), "duplicate group"));
    add(std::ranges::count_if(check.duplicates, &DuplicateGroup::labels_differ), "with different labels");
    add(check.near_duplicates.size(), "nearly equal to another");
    add(check.blank.size(), "blank");
    add(check.tiny.size(), "tiny");
    if (!parts.empty()) return fmt::format("{}.", fmt::join(parts, ", "));
    if (!check.is_complete()) return "Nothing was found before the check was stopped.";
    return check.has_pictures ? "Nothing is unreadable, duplicated, blank or tiny."
                              : "Nothing is unreadable, non-finite or duplicated.";
}

std::vector<std::string> remarks_on(const DataCheck& check) {
    if (!check.is_complete()) return {"The search for copies was not finished."};
    std::vector<std::string> remarks;
    remarks.reserve(check.splits.size() + 1);
    for (const CheckedSplit& split : check.splits) {
        remarks.push_back(split.why_not.empty()
                              ? fmt::format("Compared with {} of {}{}.",
                                            format_counted(split.compared, "sample"), split.name(),
                                            split.shared.empty() ? ": no copy was found" : "")
                              : fmt::format("Not compared with {}: {}.", split.name(), split.why_not));
    }
    if (check.undecided > 0)
        remarks.push_back(fmt::format("Cannot tell for {} with too many lookalikes.",
                                      format_counted(check.undecided, "picture")));
    return remarks;
}

DataPanels data_panels(const DataCheck& check, const std::string& source_path) {
    const auto size_name = [](const SizeCount& each) {
        return fmt::format("{}×{}", each.height, each.width);
    };
    DataPanels panels{
        .verdict = verdict_of(check),
        .detail = fmt::format("{}{} read in {} s, {} once decoded.",
                              check.is_complete() ? "" : "Stopped: " + format_count(check.checked) + " of ",
                              format_counted(check.samples, "sample"), format_figure(check.seconds),
                              format_bytes(check.bytes)),
        .classes = {counts_of("Classes", check.classes,
                              [&](const ClassCount& each) { return check.class_name(each.label); })},
        .sizes = {counts_of("Sizes, H×W", check.sizes, size_name)},
        .levels = {levels_of(check)},
        .filters = {{"All samples"}}};
    for (const std::string& remark : remarks_on(check)) panels.detail += " " + remark;
    FindingsLister(check, source_path, panels).list();
    for (const ClassCount& each : listed(check.classes))
        panels.classes.filters.push_back(
            {.title = "Class " + check.class_name(each.label), .label = each.label});
    for (const SizeCount& each : listed(check.sizes))
        panels.sizes.filters.push_back(
            {.title = "Size " + size_name(each), .size = Extent{each.height, each.width}});
    std::ranges::copy(panels.classes.filters, std::back_inserter(panels.filters));
    return panels;
}

std::optional<std::vector<std::int64_t>> samples_in(const DataCheck& check, const DataFilter& filter) {
    if (!filter.label && !filter.size) return filter.samples;
    std::vector<std::int64_t> samples;
    for (std::int64_t sample = 0; sample < check.samples; ++sample) {
        if (filter.label ? check.labels[sample] == filter.label : check.extents[sample] == filter.size)
            samples.push_back(sample);
    }
    return samples;
}

}  // namespace feedscope
