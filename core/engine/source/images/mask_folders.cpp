#include "feedscope/source/images/mask_folders.h"

#include <fmt/format.h>

#include <algorithm>

#include "feedscope/base/error.h"
#include "feedscope/source/files/data_names.h"
#include "feedscope/source/images/mask_files.h"
#include "feedscope/source/images/picture_files.h"
#include "feedscope/source/images/picture_survey.h"

namespace feedscope {
namespace fs = std::filesystem;
namespace {

// Of its first few; false if it has none, or cannot be listed.
template <class Test>
bool pictures_look(const fs::path& folder, Test test) {
    constexpr std::size_t kLookedAt = 3;
    try {
        const std::vector<std::string> first = pictures_below(folder, kLookedAt);
        std::int64_t fitting = 0;
        for (std::int64_t i = 0; i < std::ssize(first); ++i) {
            const std::optional<PictureLook> look = look_of(PictureFiles::at(first), i);
            if (look && !test(*look)) return false;
            fitting += look ? 1 : 0;
        }
        return fitting > 0;
    } catch (const DataError&) {
        return false;
    }
}

bool has_readable_pictures(const fs::path& folder) {
    return pictures_look(folder, [](const PictureLook& /*look*/) { return true; });
}

// Few flat greys, for each of another folder's pictures, which are no such thing.
bool are_masks_by_content(const fs::path& folder, const fs::path& other) {
    const std::vector<std::string> first = pictures_below(folder, 1);
    if (first.empty() || extension_of(first[0]).starts_with(".jp")) return false;
    if (!pictures_look(folder, std::mem_fn(&PictureLook::is_flat)) ||
        !pictures_look(other, std::mem_fn(&PictureLook::is_rich)))
        return false;
    const std::vector<std::string> pictures = pictures_below(other);
    return 10 * count_masked(folder, other, pictures) >= 9 * std::ssize(pictures);
}

// Where the masks lie further down, as in annotations/trimaps.
void add_innermost(const fs::path& folder, const fs::path& root, std::span<const std::string> pictures,
                   std::vector<std::pair<fs::path, std::int64_t>>& found) {
    if (const std::int64_t count = count_masked(folder, root, pictures); count > 0)
        return found.push_back({folder, count});
    for (const std::string& name : subfolders_of(folder)) {
        if (!named_as_masks(name) && (split_of(name) == Split::None || split_of(name) != split_of_path(root)))
            continue;
        if (const std::int64_t count = count_masked(folder / name, root, pictures); count > 0)
            found.emplace_back(folder / name, count);
    }
}

std::vector<fs::path> candidates_for(const fs::path& root, int levels, const std::vector<fs::path>& known) {
    std::vector<fs::path> candidates;
    for (const fs::path& folder : known) {
        if (folder.parent_path() == root) candidates.push_back(folder);
    }
    // Above any other folder lie other datasets.
    bool leads_through_splits = true;
    fs::path part = root;
    for (int level = 0; level < levels && part.has_filename(); ++level, part = part.parent_path()) {
        for (const std::string& name : subfolders_of(part.parent_path())) {
            const fs::path folder = part.parent_path() / name;
            if (folder == part || !may_share_split(split_of(name), split_of_path(root))) continue;
            const fs::path same_way = level == 0 ? folder : folder / root.lexically_relative(part);
            const bool is_known = std::ranges::count(known, folder) > 0;
            if (!is_known && (!named_as_masks(name) || !leads_through_splits)) continue;
            const bool is_plain =
                named_as_pictures(part.filename().native()) && has_readable_pictures(folder);
            if (is_known || is_plain || looks_like_masks(folder))
                candidates.push_back(is_folder(same_way) ? same_way : folder);
        }
        leads_through_splits &= split_of(part.filename().native()) != Split::None;
    }
    return candidates;
}

}  // namespace

bool looks_like_masks(const fs::path& folder) {
    return named_as_masks(folder.filename().native()) && pictures_look(folder, [](const PictureLook& look) {
               return look.colours <= PictureLook::kMostClasses || look.is_black_and_white ||
                      (look.is_grey && !look.is_lossy);
           });
}

std::vector<std::string> mask_folders_among(const fs::path& parent, const std::vector<std::string>& folders) {
    constexpr std::size_t kMostUnnamed = 4;
    const bool has_plain_name = std::ranges::any_of(folders, named_as_pictures);
    std::vector<std::string> masks;
    for (const std::string& name : folders) {
        const auto outlines = [&](const std::string& other) {
            return other != name && split_of(other) == split_of(name) &&
                   are_masks_by_content(parent / name, parent / other);
        };
        if (named_as_masks(name)
                ? looks_like_masks(parent / name) || (has_plain_name && has_readable_pictures(parent / name))
                : folders.size() <= kMostUnnamed && std::ranges::any_of(folders, outlines))
            masks.push_back(name);
    }
    // As are the classes "mask" and "no_mask".
    if (masks.size() == folders.size()) masks.clear();
    return masks;
}

void find_masks(Reading& reading, int levels, const std::vector<fs::path>& known) {
    const fs::path root = reading.settings.path;
    const std::vector<fs::path> candidates = candidates_for(root, levels, known);
    if (candidates.empty()) return;
    // Beside a folder with a name of its own, the masks may be another dataset's.
    const bool is_part = !known.empty() || is_named_as_part(root);
    if (!is_part && std::ranges::any_of(subfolders_of(root.parent_path()), named_as_pictures)) return;
    std::vector<std::string> pictures = pictures_below(root);
    std::erase_if(pictures, [&](const std::string& path) {
        return std::ranges::any_of(
            known, [&](const fs::path& folder) { return path.starts_with(folder.native() + "/"); });
    });
    std::vector<std::pair<fs::path, std::int64_t>> found;

    for (const fs::path& folder : candidates) add_innermost(folder, root, pictures, found);
    std::erase_if(found, [&](const auto& each) {
        return !is_part &&
               (2 * each.second < std::ssize(pictures) || std::ranges::count(candidates, each.first) == 0);
    });
    if (!is_part && found.empty()) return;

    const std::string without =
        fmt::format(R"(to read no masks, set source.path = "{}" and source.kind = "images")", root.string());
    if (found.empty()) {
        const auto is_own = [&](const fs::path& folder) {
            return folder.parent_path() == root.parent_path() || folder.parent_path() == root;
        };
        const auto own = std::ranges::find_if(candidates, is_own);
        if (own == candidates.end() || split_of_path(root) == Split::Test) return;
        reading.refuse(
            fmt::format("{} seems to hold masks, but none has the stem of a picture; rename them, or list "
                        "both in a table; {}",
                        own->string(), without));
    }
    if (found.size() > 1) {
        reading.refuse(
            fmt::format("its masks may be those in {} or in {}; set source.masks to one of them; {}",
                        found[0].first.string(), found[1].first.string(), without));
    }
    if (found[0].second < std::ssize(pictures) && reading.settings.on_error == OnError::Stop) {
        reading.refuse(fmt::format(
            R"({} has masks for only {} of its {}; set source.on_error = "skip" to leave out the others; {})",
            found[0].first.string(), format_count(found[0].second),
            format_counted(std::ssize(pictures), "picture"), without));
    }
    reading.settings.masks = found[0].first;
}

}  // namespace feedscope
