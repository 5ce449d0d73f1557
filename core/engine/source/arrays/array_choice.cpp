#include "feedscope/source/arrays/array_choice.h"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "feedscope/base/error.h"
#include "feedscope/source/files/data_names.h"

namespace feedscope {
namespace {

using Names = std::vector<std::string>;

bool has_one_number_a_row(const StoredArray& array) {
    const Shape& shape = array.format.type.shape;
    return shape.rank() == 0 || shape.element_count() == shape[0];
}

// Arrays of one type that are many, or are numbered.
bool look_like_samples(const std::vector<StoredArray>& arrays) {
    constexpr std::ptrdiff_t kFewestNumbered = 4;
    constexpr std::ptrdiff_t kFewestNamed = 16;
    std::ptrdiff_t alike = 0;
    std::ptrdiff_t numbered = 0;
    for (const StoredArray& array : arrays) {
        if (array.format.type != arrays.front().format.type) continue;
        ++alike;
        numbered += array.name.find_first_of("0123456789") != std::string::npos ? 1 : 0;
    }
    return numbered >= kFewestNumbered || alike >= kFewestNamed;
}

// A pipeline file that names no arrays gets them all under their own names.
void choose_label(Reading& reading, const std::vector<StoredArray>& arrays) {
    Names names;
    for (const StoredArray& array : arrays) {
        if (array.name == "label") return;
        if (has_one_number_a_row(array)) names.push_back(array.name);
    }
    if (arrays.size() < 2 || (reading.settings.arrays.empty() && !reading.is_draft)) return;
    Names named;
    for (const std::size_t place : named_as_labels(names)) named.push_back(names[place]);
    if (named.size() > 1) reading.refuse_labels(named);
    if (named.size() == 1) reading.settings.label = named[0];
}

}  // namespace

Names choose_arrays(Reading& reading, const Names& names) {
    SourceSettings& settings = reading.settings;
    const auto check_has = [&](std::string_view key, const std::string& name) {
        if (std::ranges::count(names, name) > 0) return;
        throw ConfigError(fmt::format("source.{}: {} has no array {:?}; its arrays are {}", key,
                                      settings.path.string(), name, fmt::join(names, ", ")));
    };
    for (const std::string& name : settings.arrays) check_has("arrays", name);
    const bool has_label = reading.wants_label() && !settings.label.empty();
    if (has_label) check_has("label", settings.label);

    const auto is_of = [](Split split) {
        return [split](const std::string& name) { return split_of(name) == split; };
    };
    const bool has_splits = std::ranges::any_of(names, is_of(Split::Training)) &&
                            (std::ranges::any_of(names, is_of(Split::Validation)) ||
                             std::ranges::any_of(names, is_of(Split::Test)));
    if (settings.arrays.empty() && has_splits) {
        const Split split =
            has_label && split_of(settings.label) != Split::None ? split_of(settings.label) : Split::Training;
        std::ranges::copy_if(names, std::back_inserter(settings.arrays), is_of(split));
        reading.chose("arrays", "one split of " + some_names(names));
    } else if (!settings.arrays.empty()) {
        reading.chose("arrays");
    }
    Names chosen = settings.arrays.empty() ? names : settings.arrays;
    if (has_label && std::ranges::count(chosen, settings.label) == 0) chosen.push_back(settings.label);
    return chosen;
}

void arrange_as_fields(Reading& reading, std::vector<StoredArray>& arrays) {
    const SourceSettings& settings = reading.settings;
    if (arrays.empty()) reading.refuse("expected arrays in it, found none");
    if (settings.arrays.empty() && look_like_samples(arrays)) {
        const std::string doubt = fmt::format(
            "its {} arrays may be one for each sample, or each a field of all; save samples as one array, "
            "with "
            "np.stack(), or as members of a tar file, or list the fields in source.arrays",
            arrays.size());
        // A pipeline file may well have stacks of pictures as fields, and name them in its transforms.
        if (reading.is_draft || arrays.front().format.type.shape.rank() < 4) reading.refuse(doubt);
        reading.warn(doubt);
    }
    if (settings.label.empty()) choose_label(reading, arrays);
    if (!settings.label.empty() && reading.wants_label()) {
        if (settings.label != "label" && std::ranges::count(arrays, "label", &StoredArray::name) > 0) {
            throw ConfigError(fmt::format(
                R"(source.label: {} has an array "label" already; leave it out of source.arrays, or remove the key)",
                settings.path.string()));
        }
        std::ranges::find(arrays, settings.label, &StoredArray::name)->name = "label";
        reading.chose("label");
    }
    // Transforms and models act on the first field.
    const auto rank = [&](const StoredArray& array) {
        return std::tuple(array.name == "label", has_one_number_a_row(array),
                          std::ranges::find(settings.arrays, array.name), std::string_view(array.name));
    };
    std::ranges::sort(arrays, {}, rank);

    // N×1 classes are what a loss takes as N.
    ArrayType& last = arrays.back().format.type;
    if (arrays.back().name == "label" && !is_floating(last.dtype) && last.shape.rank() > 1 &&
        has_one_number_a_row(arrays.back()))
        last.shape = {last.shape[0]};
}

}  // namespace feedscope
