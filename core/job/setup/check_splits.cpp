#include "feedscope/setup/check_splits.h"

#include <algorithm>
#include <cctype>

#include "feedscope/base/text.h"
#include "feedscope/setup/check_pictures.h"
#include "feedscope/source/files/data_files.h"
#include "feedscope/source/files/data_names.h"

namespace feedscope {
namespace fs = std::filesystem;
namespace {

// "val2017" and others for "train2017"; none unless it names a training split.
std::vector<std::string> held_out_names(const std::string& name) {
    if (name.starts_with("data_batch_")) return {"test_batch.bin"};
    const std::string lower = lower_case(name);
    const std::size_t at = lower.find("train");
    if (at == std::string::npos || split_of(name) != Split::Training) return {};
    const std::size_t length = lower.compare(at, 8, "training") == 0 ? 8 : 5;
    std::vector<std::string> names;
    for (std::string word : {"val", "valid", "validation", "dev", "test", "testing", "t10k"}) {
        if (name[at] == 'T') word[0] = static_cast<char>(std::toupper(word[0]));
        names.push_back(std::string(name).replace(at, length, word));
    }
    return names;
}

// Those that exist with one part of `path` renamed, and `rest` after it.
std::vector<fs::path> held_out_beside(const fs::path& path, const fs::path& rest = {}) {
    std::vector<fs::path> found;
    for (const std::string& name : held_out_names(path.filename())) {
        const fs::path other = rest.empty() ? path.parent_path() / name : path.parent_path() / name / rest;
        if (is_there(other)) found.push_back(other);
    }
    return found;
}

std::vector<fs::path> held_out_paths(const fs::path& path, const SampleReader& reader) {
    if (auto found = held_out_beside(path); !found.empty()) return found;
    if (auto found = held_out_beside(path.parent_path(), path.filename()); !found.empty()) return found;

    // A folder of splits stands for its training split, which shows in where its samples are.
    std::string origin = reader.origin(0);
    if (origin.ends_with(']')) origin.resize(std::min(origin.rfind('['), origin.size()));
    const std::vector<std::string> classes = reader.class_names();
    for (fs::path part = origin; part.native().starts_with((path / "").native()); part = part.parent_path()) {
        const bool is_class = std::ranges::count(classes, part.filename().native()) > 0;
        const bool is_one_picture = part == reader.origin(0);
        if (is_class || is_one_picture || kind_by_name(part.native()) == "shards") continue;
        if (auto found = held_out_beside(part); !found.empty()) return found;
        if (part == part.parent_path()) break;
    }
    return {};
}

}  // namespace

SourceSettings split_at(const SourceSettings& own, const fs::path& path) {
    if (!path.has_extension() || path.extension() != own.path.extension())
        return {
            .path = path, .on_error = OnError::Skip, .short_side = own.short_side, .channels = own.channels};
    // A file of the same kind has the same columns or fields, but its own pictures and classes.
    SourceSettings other = own;
    other.path = path;
    other.on_error = OnError::Skip;
    other.masks = other.pictures = other.classes_of = fs::path();
    other.class_names.clear();
    return other;
}

std::vector<SourceSettings> splits_beside(const SourceSettings& own, const SampleReader& reader) {
    std::vector<SourceSettings> splits;
    if (own.path.empty() || reader.size() == 0 || !holds_pictures(reader.layout())) return splits;
    const fs::path folder = own.path.has_filename() ? own.path : own.path.parent_path();
    for (const fs::path& path : held_out_paths(folder, reader)) splits.push_back(split_at(own, path));
    return splits;
}

}  // namespace feedscope
