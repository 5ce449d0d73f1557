#include "feedscope/pages/data/data_panels.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "feedscope/base/units.h"

namespace feedscope {
namespace {

using Kind = DataFilter::Kind;

constexpr std::size_t kMostRows = 1000;

template <class Item>
std::span<const Item> listed(const std::vector<Item>& items) {
    return std::span(items).first(std::min(items.size(), kMostRows));
}

std::string verdict_of(const DataCheck& check) {
    const auto conflicts = std::count_if(check.duplicates.begin(), check.duplicates.end(),
                                         [](const DuplicateGroup& group) { return group.labels_differ; });
    std::vector<std::string> parts;
    if (!check.unreadable.empty()) parts.push_back(format_count(check.unreadable.size()) + " unreadable");
    if (!check.non_finite.empty())
        parts.push_back(format_count(check.non_finite.size()) + " with NaN or Inf");
    if (!check.duplicates.empty())
        parts.push_back(format_counted(std::ssize(check.duplicates), "duplicate group"));
    if (conflicts > 0) parts.push_back(format_count(conflicts) + " with different labels");
    if (!parts.empty()) return fmt::format("{}.", fmt::join(parts, ", "));
    return check.is_complete() ? "Nothing is unreadable, non-finite or duplicated."
                               : "Nothing was found before the check was stopped.";
}

Listing findings_of(const DataCheck& check, const std::string& source_path) {
    Listing listing{.heading = {"Findings"}, .why_empty = "None.", .columns = {{}}};
    const auto add = [&](std::int64_t sample, const std::string& origin, std::string note, Ink key) {
        listing.rows.push_back(
            {{{.text = short_origin(origin, source_path), .key = key, .note = std::move(note)}},
             sample < 0 ? std::nullopt : std::optional(Link{Selection::of_sample(sample)})});
    };
    for (const UnreadableSample& each : listed(check.unreadable))
        add(each.sample, each.origin, each.reason, Ink::Violation);
    for (const NonFiniteSample& each : listed(check.non_finite))
        add(each.sample, each.origin, fmt::format("{} in {}[{}]", each.value, each.field, each.element),
            Ink::Violation);
    for (const bool labels_differ : {true, false}) {
        for (std::size_t left = kMostRows; const DuplicateGroup& group : check.duplicates) {
            if (group.labels_differ != labels_differ) continue;
            if (left-- == 0) break;
            const std::string more =
                group.samples.size() > 2 ? " and " + format_count(group.samples.size() - 2) + " more" : "";
            add(group.samples[0], group.origins[0],
                (labels_differ ? "other label, same as " : "same as ") +
                    short_origin(group.origins[1], source_path) + more,
                labels_differ ? Ink::Violation : Ink::Compute);
        }
    }
    const std::size_t all = check.unreadable.size() + check.non_finite.size() + check.duplicates.size();
    if (all > listing.rows.size())
        listing.heading.caption = format_count(listing.rows.size()) + " of " + format_count(all);
    return listing;
}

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

DataPanels data_panels(const DataCheck& check, const std::string& source_path) {
    DataPanels panels{
        .verdict = verdict_of(check),
        .detail = fmt::format("{}{} read in {} s · {} once decoded",
                              check.is_complete() ? "" : "Stopped: " + format_count(check.checked) + " of ",
                              format_counted(check.samples, "sample"), format_figure(check.seconds),
                              format_bytes(check.bytes)),
        .findings = findings_of(check, source_path),
        .classes = counts_of("Classes", check.classes,
                             [&](const ClassCount& each) { return check.class_name(each.label); }),
        .sizes =
            counts_of("Sizes, H×W", check.sizes,
                      [](const SizeCount& each) { return fmt::format("{}×{}", each.height, each.width); }),
        .levels = levels_of(check),
        .filters = {{"All samples"}}};

    if (!check.unreadable.empty()) panels.filters.push_back({"Unreadable", Kind::Unreadable});
    if (!check.non_finite.empty()) panels.filters.push_back({"With NaN or Inf", Kind::NonFinite});
    if (!check.duplicates.empty()) panels.filters.push_back({"Duplicates", Kind::Duplicates});
    for (const ClassCount& each : listed(check.classes))
        panels.filters.push_back({"Class " + check.class_name(each.label), Kind::Class, each.label});

    for (const DuplicateGroup& group : check.duplicates) {
        for (const std::int64_t sample : group.samples)
            panels.flags[sample] = group.labels_differ ? "labels differ" : "duplicate";
    }
    for (const NonFiniteSample& each : check.non_finite) panels.flags[each.sample] = "not finite";
    for (const UnreadableSample& each : check.unreadable) panels.flags[each.sample] = "unreadable";
    return panels;
}

std::vector<std::int64_t> samples_in(const DataCheck& check, const DataFilter& filter) {
    std::vector<std::int64_t> samples;
    if (filter.kind == Kind::Unreadable) {
        for (const UnreadableSample& each : check.unreadable) {
            if (each.sample >= 0) samples.push_back(each.sample);
        }
    } else if (filter.kind == Kind::NonFinite) {
        for (const NonFiniteSample& each : check.non_finite) samples.push_back(each.sample);
    } else if (filter.kind == Kind::Duplicates) {
        for (const DuplicateGroup& group : check.duplicates)
            samples.insert(samples.end(), group.samples.begin(), group.samples.end());
    } else {
        for (std::int64_t sample = 0; sample < std::ssize(check.labels); ++sample) {
            if (check.labels[sample] == filter.label) samples.push_back(sample);
        }
    }
    return samples;
}

}  // namespace feedscope
