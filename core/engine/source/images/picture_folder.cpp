#include "feedscope/source/images/picture_folder.h"

#include <fmt/format.h>

#include <algorithm>

#include "feedscope/base/url.h"
#include "feedscope/source/files/data_names.h"
#include "feedscope/source/images/label_tables.h"
#include "feedscope/source/images/mask_folders.h"
#include "feedscope/source/images/picture_files.h"

namespace feedscope {
namespace fs = std::filesystem;
namespace {

using Names = std::vector<std::string>;

// True for the folder itself too.
bool lies_in(const fs::path& path, const fs::path& folder) {
    const auto real = [](const fs::path& each) {
        std::error_code ignored;
        return is_url(each.native()) ? each : fs::weakly_canonical(each, ignored);
    };
    const fs::path way = real(path).lexically_relative(real(folder));
    return !way.empty() && *way.begin() != "..";
}

bool has_pictures(const fs::path& folder, const fs::path& masks = {}) {
    PictureWalk walk([](const std::string& /*path*/) { return false; });
    if (!masks.empty()) walk.avoid(masks);
    return !walk.walk(folder);
}

std::int64_t loose_pictures_in(const fs::path& folder, std::int64_t most) {
    std::int64_t count = 0;
    for_each_entry(folder, [&](const FolderEntry& entry) {
        return (count += is_picture(folder, entry) ? 1 : 0) < most;
    });
    return count;
}

// A folder's subfolders, by what they hold.
struct Contents {
    Contents(const fs::path& folder, const fs::path& given_masks) : others(subfolders_of(folder)) {
        masks = mask_folders_among(folder, others);
        const bool has_own = !given_masks.empty() && lies_in(given_masks, folder) && given_masks != folder;
        std::erase_if(others, [&](const std::string& name) {
            if (std::ranges::count(masks, name) > 0) return true;
            const bool holds_given = has_own && lies_in(given_masks, folder / name);
            if (holds_given && !has_pictures(folder / name, given_masks)) return masks.push_back(name), true;
            const bool is_annotation =
                named_as_masks(name) && !names_in(folder / name).empty() && !has_pictures(folder / name);
            if (is_annotation) annotations.push_back(name);
            return is_annotation;
        });
    }

    Names others;
    Names masks;
    Names annotations;  // such as boxes
};

// The subfolder that `source.path` stands for; empty if it is itself the folder of the pictures or their
// classes.
std::string inner_folder(const Reading& reading, const Contents& contents) {
    // A dataset's page may have a few.
    constexpr std::int64_t kManyPictures = 8;
    const fs::path& folder = reading.settings.path;
    Names pictured = contents.others;
    constexpr std::size_t kMostParts = 16;
    if (pictured.size() <= kMostParts)
        std::erase_if(pictured, [&](const std::string& name) { return !has_pictures(folder / name); });
    if (pictured.empty() || loose_pictures_in(folder, kManyPictures) == kManyPictures) return {};

    const Names training = training_splits_among(pictured);
    if (training.size() > 1)
        reading.refuse(fmt::format("its training split may be any of {}; set source.path to one of them",
                                   some_names(training)));
    if (training.size() == 1) return training.front();
    if (pictured.size() > 1) {
        if (!std::ranges::all_of(pictured,
                                 [](const std::string& name) { return split_of(name) != Split::None; }))
            return {};
        reading.refuse(fmt::format(
            "{} are named as splits; set source.path to one of them, or list them in source.classes",
            some_names(pictured)));
    }
    const std::string& only = pictured.front();
    const std::int64_t loose = loose_pictures_in(folder / only, kManyPictures);
    const bool is_wrapper = loose == 0 || (loose < kManyPictures && subfolders_of(folder / only).size() > 1);
    const bool is_doubled = only == folder.filename();
    const bool has_labels_beside = !contents.masks.empty() || !contents.annotations.empty();
    return is_wrapper || is_doubled || has_labels_beside || named_as_pictures(only) ||
                   split_of(only) != Split::None
               ? only
               : "";
}

struct Descent {
    int levels = 0;
    std::vector<fs::path> masks;
    std::vector<fs::path> annotations;
};

Descent move_in(Reading& reading) {
    constexpr int kDeepest = 8;
    SourceSettings& settings = reading.settings;
    for (Descent descent;; ++descent.levels) {
        const Contents contents(settings.path, settings.masks);
        for (const std::string& name : contents.masks) descent.masks.push_back(settings.path / name);
        for (const std::string& name : contents.annotations)
            descent.annotations.push_back(settings.path / name);
        const auto is_class = [&](const std::string& name) {
            return std::ranges::count(settings.class_names, name) > 0;
        };
        if (descent.levels == kDeepest || std::ranges::any_of(contents.others, is_class)) return descent;
        const std::string inner = inner_folder(reading, contents);
        if (inner.empty()) return descent;
        if (settings.masks == settings.path || (!settings.masks.empty() && is_folder(settings.masks / inner)))
            settings.masks /= inner;
        settings.path /= inner;
        reading.chose("path", split_of_path(settings.path) == Split::Training ? "the training split"
                                                                              : "where the pictures are");
    }
}

}  // namespace

void settle_picture_folder(Reading& reading) {
    // How far above the given folder its masks may lie, as for leftImg8bit/train and gtFine/train.
    constexpr int kLevelsAround = 2;
    SourceSettings& settings = reading.settings;
    const bool looks_around = settings.kind == "auto";
    Descent descent = move_in(reading);
    if (settings.masks.empty())
        find_masks(reading, descent.levels + (looks_around ? kLevelsAround : 0), descent.masks);
    if (looks_around && descent.levels == 0 && settings.masks.empty() && is_named_as_part(settings.path)) {
        const fs::path parent = settings.path.parent_path();
        const fs::path above = named_as_pictures(parent.filename().native()) ? parent.parent_path() : parent;
        for (const std::string& name : subfolders_of(above)) {
            if (named_as_masks(name) && !names_in(above / name).empty() && split_of(name) == Split::None &&
                without_split(name).find('_') == std::string::npos)
                descent.annotations.push_back(above / name);
        }
    }
    for (const fs::path& folder : descent.annotations)
        reading.warn(fmt::format(
            "{} is left out: it has no masks of these pictures, and other annotations are not read",
            folder.string()));
    if (looks_around && settings.masks.empty() && reading.wants_label())
        find_label_table(reading, descent.levels);
}

Names class_folders_of(const fs::path& folder, const fs::path& masks) {
    const Names classes = Contents(folder, masks).others;
    const auto is_used = [&](const std::string& name) { return has_pictures(folder / name, masks); };
    return std::ranges::any_of(classes, is_used) ? classes : Names();
}

Names classes_of_split(const fs::path& split) {
    Reading reading{{.path = split}};
    move_in(reading);
    return class_folders_of(reading.settings.path, {});
}

}  // namespace feedscope
