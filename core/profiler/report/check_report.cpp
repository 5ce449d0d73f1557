#include "feedscope/report/check_report.h"

#include "feedscope/pages/data/data_panels.h"
#include "feedscope/report/json_text.h"
#include "feedscope/report/text_listing.h"

namespace feedscope {
namespace {

template <class Record, class Convert>
Json list_of(const std::vector<Record>& records, Convert convert) {
    Json list = Json::array();
    for (const Record& record : records) list.push_back(convert(record));
    return list;
}

Json details_of(const DuplicateGroup& group, const DataCheck& check) {
    Json labels;
    for (const std::int64_t sample : group.samples) {
        if (!check.labels.empty()) labels.push_back(check.labels[sample]);
    }
    return {{"samples", group.samples}, {"labels", labels}, {"labels_differ", group.labels_differ}};
}

Json pair_json(const Likeness& pair, const char* flag, bool is_set) {
    return {{"sample", pair.sample},
            {"origin", pair.origin},
            {"other_sample", pair.other_sample},
            {"other_origin", pair.other_origin},
            {flag, is_set}};
}

// The first few of them, with a count of the others.
template <class Describe>
std::string some_of(std::size_t size, std::size_t most, Describe describe) {
    std::string text;
    for (std::size_t i = 0; i < std::min(size, most); ++i) text += (i == 0 ? "" : ", ") + describe(i);
    return size > most ? fmt::format("{} and {} more", text, format_count(static_cast<double>(size - most)))
                       : text;
}

std::string classes_line(const DataCheck& check) {
    constexpr std::size_t kMostShown = 20;
    if (check.classes.empty()) return {};
    const auto describe = [&](const ClassCount& each) {
        return fmt::format("{} ({})", check.class_name(each.label),
                           format_count(static_cast<double>(each.count)));
    };
    std::string text =
        some_of(check.classes.size(), kMostShown, [&](std::size_t i) { return describe(check.classes[i]); });
    if (check.classes.size() > kMostShown) {
        const auto [smallest, largest] =
            std::minmax_element(check.classes.begin(), check.classes.end(),
                                [](const ClassCount& a, const ClassCount& b) { return a.count < b.count; });
        text += fmt::format("; the smallest is {}, the largest {}", describe(*smallest), describe(*largest));
    }
    return fmt::format("Classes: {}\n", text);
}

std::string sizes_line(const std::vector<SizeCount>& sizes) {
    constexpr std::size_t kMostShown = 5;
    if (sizes.empty()) return {};
    const auto describe = [](const SizeCount& size) {
        return fmt::format("{}×{} ({})", size.height, size.width,
                           format_count(static_cast<double>(size.count)));
    };
    std::string text = some_of(sizes.size(), kMostShown, [&](std::size_t i) { return describe(sizes[i]); });
    if (sizes.size() > kMostShown) {
        const auto [smallest, largest] =
            std::minmax_element(sizes.begin(), sizes.end(), [](SizeCount a, SizeCount b) {
                return std::int64_t{a.height} * a.width < std::int64_t{b.height} * b.width;
            });
        text += fmt::format("; the smallest is {}, the largest {}", describe(*smallest), describe(*largest));
    }
    return fmt::format("Sizes, H×W: {}\n", text);
}

std::string normalize_lines(const DataCheck& check) {
    if (check.mean.empty()) return {};
    if (!check.suits_normalize()) {
        return fmt::format("Values of {}: mean {:.5g}; std {:.5g}\n", check.main_field,
                           fmt::join(check.mean, ", "), fmt::join(check.deviation, ", "));
    }
    const bool is_constant = std::count(check.deviation.begin(), check.deviation.end(), 0.0) > 0;
    return fmt::format("\nFor normalize, on {}:\n  mean = [{:.5g}]\n  std = [{:.5g}]{}\n", check.main_field,
                       fmt::join(check.mean, ", "), fmt::join(check.deviation, ", "),
                       is_constant ? "  # a channel never varies: write 1 in place of its 0" : "");
}

std::string group_line(const DuplicateGroup& group, const DataCheck& check) {
    constexpr std::size_t kMostShown = 4;
    const std::string members = some_of(group.samples.size(), kMostShown, [&](std::size_t i) {
        if (!group.labels_differ || check.labels.empty()) return group.origins[i];
        return fmt::format("{} ({})", group.origins[i], check.class_name(check.labels[group.samples[i]]));
    });
    return group.labels_differ ? "labels differ: " + members : members;
}

// An entry without a sample's number is a whole file that has lost samples.
std::vector<UnreadableSample> unreadable_of(const DataCheck& check, bool files) {
    std::vector<UnreadableSample> entries = check.unreadable;
    std::erase_if(entries, [&](const UnreadableSample& each) { return (each.sample < 0) != files; });
    return entries;
}

std::string pictures_text(const DataCheck& check) {
    const auto odd = [](const OddPicture& each) {
        return fmt::format("{} ({}×{})", each.origin, each.size.height, each.size.width);
    };
    const auto alike = [](const Likeness& each) {
        return fmt::format("{}{} {} {}", each.labels_differ ? "labels differ: " : "", each.origin,
                           each.is_exact ? "equals" : "nearly equals", each.other_origin);
    };
    std::string text = listing(check.blank, "blank picture", odd) + listing(check.tiny, "tiny picture", odd) +
                       listing(check.near_duplicates, "nearly equal picture", alike);
    for (const CheckedSplit& split : check.splits) text += listing(split.shared, "shared sample", alike);
    return text;
}

std::string findings_text(const DataCheck& check) {
    if (!check.has_findings()) return fmt::format("\n{}\n", verdict_of(check));
    std::vector<const DuplicateGroup*> groups;
    groups.reserve(check.duplicates.size());
    for (const DuplicateGroup& group : check.duplicates) groups.push_back(&group);
    std::stable_partition(groups.begin(), groups.end(), [](auto* group) { return group->labels_differ; });
    const auto fault = [](const UnreadableSample& each) { return each.origin + ": " + each.reason; };
    return listing(unreadable_of(check, true), "damaged file", fault) +
           listing(unreadable_of(check, false), "unreadable sample", fault) +
           listing(check.non_finite, "non-finite sample",
                   [](const NonFiniteSample& each) {
                       return fmt::format("{}: {} in {}[{}]", each.origin, each.value, each.field,
                                          each.element);
                   }) +
           listing(groups, "duplicate group", [&](auto* group) { return group_line(*group, check); }) +
           pictures_text(check);
}

}  // namespace

std::string check_text(const DataCheck& check, const std::string& name) {
    const std::string part =
        check.checked == check.samples
            ? ""
            : fmt::format("stopped after {} of ", format_count(static_cast<double>(check.checked)));
    const std::string fields = some_of(check.fields.size(), check.fields.size(), [&](std::size_t i) {
        return fmt::format("{} ({})", check.fields[i].name, check.fields[i].type);
    });
    std::string choices;
    for (const std::string& choice : check.choices) choices += "Data: " + choice + '\n';
    std::string remarks;
    for (const std::string& remark : remarks_on(check))
        remarks += (remarks.empty() ? "\n" : "") + remark + '\n';
    return fmt::format("{}: {}{}, {} once decoded, read in {} s\nFields: {}\n", name, part,
                       format_counted(check.samples, "sample"), format_bytes(check.bytes),
                       format_figure(check.seconds), fields) +
           choices + classes_line(check) + sizes_line(check.sizes) + normalize_lines(check) +
           findings_text(check) + remarks +
           listing(check.warnings, "warning", [](const std::string& warning) { return warning; });
}

std::string check_json(const DataCheck& check) {
    const auto field = [](const CheckedField& each) {
        return Json{{"name", each.name}, {"type", each.type}};
    };
    const auto unreadable = [](const UnreadableSample& each) {
        return Json{{"sample", each.sample}, {"origin", each.origin}, {"reason", each.reason}};
    };
    const auto damaged = [](const UnreadableSample& each) {
        return Json{{"file", each.origin}, {"reason", each.reason}};
    };
    const auto non_finite = [](const NonFiniteSample& each) {
        return Json{{"sample", each.sample},
                    {"origin", each.origin},
                    {"field", each.field},
                    {"element", each.element},
                    {"value", each.value}};
    };
    const auto origins = [](const DuplicateGroup& group) { return Json(group.origins); };
    const auto details = [&](const DuplicateGroup& group) { return details_of(group, check); };
    const auto odd = [](const OddPicture& each) {
        return Json{{"sample", each.sample},
                    {"origin", each.origin},
                    {"height", each.size.height},
                    {"width", each.size.width}};
    };
    const auto near = [](const Likeness& each) {
        return pair_json(each, "labels_differ", each.labels_differ);
    };
    const auto split = [](const CheckedSplit& each) {
        const auto shared = [](const Likeness& pair) { return pair_json(pair, "exact", pair.is_exact); };
        return Json{{"path", each.path},
                    {"why_not", or_null(each.why_not)},
                    {"compared", each.compared},
                    {"shared", list_of(each.shared, shared)}};
    };
    const auto if_sought = [&](const Json& found) { return check.has_pictures ? found : Json(); };
    const auto class_count = [](const ClassCount& each) {
        return Json{{"label", each.label}, {"name", or_null(each.name)}, {"count", each.count}};
    };
    const auto size_count = [](const SizeCount& each) {
        return Json{{"height", each.height}, {"width", each.width}, {"count", each.count}};
    };
    return json_text({{"samples", check.samples},
                      {"checked", check.checked},
                      {"bytes", check.bytes},
                      {"seconds", check.seconds},
                      {"fields", list_of(check.fields, field)},
                      {"main_field", check.main_field},
                      {"damaged", list_of(unreadable_of(check, true), damaged)},
                      {"unreadable", list_of(unreadable_of(check, false), unreadable)},
                      {"non_finite", list_of(check.non_finite, non_finite)},
                      {"duplicates", list_of(check.duplicates, origins)},
                      {"duplicate_details", list_of(check.duplicates, details)},
                      {"blank", if_sought(list_of(check.blank, odd))},
                      {"tiny", if_sought(list_of(check.tiny, odd))},
                      {"near_duplicates", if_sought(list_of(check.near_duplicates, near))},
                      {"splits", list_of(check.splits, split)},
                      {"undecided", check.undecided},
                      {"classes", list_of(check.classes, class_count)},
                      {"sizes", list_of(check.sizes, size_count)},
                      {"mean", check.mean},
                      {"std", check.deviation},
                      {"choices", check.choices},
                      {"warnings", check.warnings}});
}

}  // namespace feedscope
