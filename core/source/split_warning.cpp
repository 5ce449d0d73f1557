#include "feedscope/source/split_warning.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "feedscope/base/error.h"
#include "feedscope/base/text.h"
#include "feedscope/source/data_files.h"

namespace feedscope {
namespace fs = std::filesystem;
namespace {

using Names = std::vector<std::string>;

bool mentions(const std::string& name, std::string_view word) {
    return lower_case(name).find(word) != std::string::npos;
}

// In byte order. None if the folder cannot be listed, which is no fault of the data that is being read.
Names subfolders_of(const fs::path& folder) {
    Names names;
    try {
        for_each_entry(folder.string(), [&](const FolderEntry& entry) {
            if (entry.is_folder()) names.emplace_back(entry.name);
            return true;
        });
    } catch (const DataError&) {
        return {};
    }
    std::sort(names.begin(), names.end());
    return names;
}

Names without(const Names& names, const Names& others) {
    Names rest;
    std::set_difference(names.begin(), names.end(), others.begin(), others.end(), std::back_inserter(rest));
    return rest;
}

std::string difference(const fs::path& lacking, const Names& names, const fs::path& having) {
    constexpr std::size_t kMostNamed = 10;
    const std::span named(names.data(), std::min(names.size(), kMostNamed));
    return fmt::format(
        "{} lacks the class folder{} {:?}{} of {}, so later classes get other labels in the two; an empty "
        "folder keeps a class's number",
        lacking.string(), names.size() > 1 ? "s" : "", fmt::join(named, ", "),
        names.size() > named.size() ? fmt::format(" and {} more", names.size() - named.size()) : "",
        having.string());
}

}  // namespace

std::vector<std::string> split_warnings(const fs::path& folder, const Names& classes) {
    const std::string name = folder.filename();
    if (!mentions(name, "val") && !mentions(name, "test") && !mentions(name, "dev")) return {};
    std::vector<std::string> warnings;
    for (const std::string& sibling : subfolders_of(folder.parent_path())) {
        if (!mentions(sibling, "train")) continue;
        const fs::path training = folder.parent_path() / sibling;
        const Names trained = subfolders_of(training);
        const Names lacked = without(trained, classes);
        // With no class in common, they are different datasets.
        if (lacked.size() == trained.size()) continue;
        if (!lacked.empty()) warnings.push_back(difference(folder, lacked, training));
        if (const Names extra = without(classes, trained); !extra.empty())
            warnings.push_back(difference(training, extra, folder));
    }
    return warnings;
}

}  // namespace feedscope
