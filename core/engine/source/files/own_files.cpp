#include "feedscope/source/files/own_files.h"

#include <algorithm>

#include "feedscope/base/error.h"
#include "feedscope/base/url.h"
#include "feedscope/codec/picture_decoder.h"
#include "feedscope/source/files/data_names.h"
#include "feedscope/source/images/picture_files.h"
#include "feedscope/source/open_source.h"
#include "feedscope/source/shards/shard_paths.h"

namespace feedscope {
namespace fs = std::filesystem;
namespace {

bool named_as_arrays(const fs::path& file) {
    return kind_by_name(file.native()) == "arrays";
}

// Empty unless a listing of the folder would come to the file; it passes over what is hidden.
fs::path way_from(const fs::path& folder, const fs::path& file) {
    std::error_code unknown;
    if (file.empty() || !is_folder(folder)) return {};
    const fs::path way =
        weakly_canonical(absolute(file), unknown).lexically_relative(canonical(folder, unknown));
    const auto is_hidden = [](const fs::path& part) { return is_hidden_name(part.native()); };
    return std::ranges::any_of(way, is_hidden) ? fs::path() : way;
}

std::vector<fs::path> files_read(const SourceSettings& source, const std::string& kind) {
    std::vector<fs::path> files;
    if (kind == "arrays" && is_folder(source.path)) {
        for (const fs::path& file : fs::directory_iterator(source.path))
            if (named_as_arrays(file)) files.push_back(file);
    } else if (kind == "shards") {
        for (const std::string& file : shard_paths(source.path)) files.emplace_back(file);
    } else if (kind == "images" || kind == "table" || kind == "idx" || kind == "cifar") {
        for (const std::string& file : draft_source(source).reader->files()) files.emplace_back(file);
    }
    return files;
}

bool is_data_file(const SourceSettings& source, const fs::path& file) {
    if (is_url(source.path.native())) return false;
    std::error_code absent;
    const auto is_it = [&](const fs::path& each) { return equivalent(each, file, absent); };
    if (is_it(source.path) || is_it(source.classes_of)) return true;
    const bool is_there = is_regular_file(file, absent);
    const bool is_picture = named_as_picture(file.filename().native());
    const fs::path way = way_from(source.path, file);
    const bool is_listed = is_picture && !(way.empty() && way_from(source.masks, file).empty() &&
                                           way_from(source.pictures, file).empty());
    const bool makes_class = way.has_parent_path() && !exists(source.path / *way.begin(), absent);
    if (!is_there && !is_listed && !makes_class && !named_as_arrays(file)) return false;
    try {
        const std::string kind = source_kind(source);
        if (kind == "images" && (is_listed || makes_class)) return true;
        if (kind == "arrays" && named_as_arrays(file) &&
            equivalent(absolute(file).parent_path(), source.path, absent))
            return true;
        // Comparing it with every picture takes seconds.
        std::vector<std::byte> start;
        if (kind == "images" && is_there && !starts_as_picture(read_data_file(file, start, kKiB)))
            return false;
        return is_there && std::ranges::any_of(files_read(source, kind), is_it);
    } catch (const Error&) {
        // The data is not on this machine, or no longer opens.
        return is_there && is_listed;
    }
}

}  // namespace

std::function<bool(const fs::path&)> data_files_of(const SourceSettings& source) {
    return [source](const fs::path& file) { return is_data_file(source, file); };
}

}  // namespace feedscope
