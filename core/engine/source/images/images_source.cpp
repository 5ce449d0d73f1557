#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "feedscope/base/error.h"
#include "feedscope/codec/picture_decoder.h"
#include "feedscope/source/files/data_names.h"
#include "feedscope/source/files/other_data.h"
#include "feedscope/source/images/mask_files.h"
#include "feedscope/source/images/mask_folders.h"
#include "feedscope/source/images/picture_files.h"
#include "feedscope/source/images/picture_folder.h"
#include "feedscope/source/source_format.h"

namespace feedscope {
namespace fs = std::filesystem;
namespace {

using Names = std::vector<std::string>;

// In the byte order of their classes, then of their paths.
Names list_pictures(Reading& reading, const Names& classes) {
    const SourceSettings& settings = reading.settings;
    Names pictures;
    PictureWalk walk([&](std::string path) {
        pictures.push_back(std::move(path));
        return true;
    });
    walk.avoid(settings.path);
    if (!settings.masks.empty()) walk.avoid(settings.masks);
    for (const std::string& name : classes) {
        const std::int64_t begin = std::ssize(pictures);
        walk.walk(joined_path(settings.path, name));
        std::sort(pictures.begin() + begin, pictures.end());
    }
    if (walk.others() > 0) {
        reading.note(fmt::format("left out, for being no pictures: {} in the class folders, such as {}",
                                 format_counted(walk.others(), "file"), in_quotes(walk.first_other())));
    }
    Names loose;
    for_each_entry(settings.path, [&](const FolderEntry& entry) {
        if (is_picture(settings.path, entry)) loose.push_back(joined_path(settings.path, entry.name));
        return true;
    });
    std::ranges::sort(loose);
    if (classes.empty() || !reading.wants_label()) {
        pictures.insert(pictures.end(), loose.begin(), loose.end());
    } else if (loose.size() > pictures.size() && settings.class_names.empty()) {
        reading.refuse(fmt::format(
            R"({} lie in it, and {} in {}; set source.label = "none" to read all without labels, )"
            "or source.classes = [{}] to read the folders as classes",
            format_counted(std::ssize(loose), "picture"), pictures.size(), some_names(classes),
            some_names(classes)));
    } else if (!loose.empty()) {
        reading.warn(fmt::format("left out, for lying beside the class folders: {}, such as {}",
                                 format_counted(std::ssize(loose), "picture"), loose.front()));
    }
    return pictures;
}

// As in covid/images and covid/masks.
void refuse_masks_in_classes(const Reading& reading, const Names& pictures) {
    const std::size_t start = reading.settings.path.native().size() + 1;
    std::string_view last;
    for (const std::string_view path : pictures) {
        const std::string_view folder = path.substr(0, path.rfind('/'));
        if (std::exchange(last, folder) == folder || folder.find('/', start) == std::string_view::npos)
            continue;
        if (!looks_like_masks(folder)) continue;
        reading.refuse(fmt::format(
            "{} holds masks, inside a class folder; list the pictures, masks and labels in a table, "
            "or set source.path to one class, such as {}",
            folder, fs::path(folder).parent_path().string()));
    }
}

Labels labels_by_folder(Reading& reading, const Names& classes, const Names& pictures) {
    const auto read = [&](const fs::path& split, bool is_certain) -> std::optional<Training> {
        Training training{classes_of_split(split)};
        return are_related(classes, training.classes, is_certain) ? std::optional(training) : std::nullopt;
    };
    const std::optional<Training> training =
        or_of_another_kind(reading, classes, find_training(reading, reading.settings.path, read));
    std::vector<std::string_view> folders;
    const std::size_t start = joined_path(reading.settings.path, "").size();
    for (const std::string_view path : pictures)
        folders.push_back(path.substr(start, path.find('/', start) - start));
    // An empty folder is there to keep a number, which another split or a list does better.
    Names own = classes;
    if (training)
        std::erase_if(own, [used = std::set(folders.begin(), folders.end())](const std::string& name) {
            return !used.contains(name);
        });

    ClassNumbers numbered = number_classes(reading, own, training);
    Labels labels{.class_count = std::ssize(numbered.names), .names = std::move(numbered.names)};
    labels.classes.reserve(folders.size());
    for (std::size_t place = 0; const std::string_view folder : folders) {
        while (own[place] != folder) ++place;
        labels.classes.push_back(numbered.numbers[place]);
    }
    reading.note(
        labels.class_count == 1
            ? fmt::format("the only subfolder, {}, is the only class, so every label is 0", in_quotes(own[0]))
            : fmt::format("the labels are its {}", format_counted(std::ssize(classes), "subfolder")));
    return labels;
}

bool recognises_images(const fs::path& path) {
    if (is_folder(path)) return !pictures_below(path, 1).empty();
    std::vector<std::byte> start;
    if (named_as_picture(path.filename().native())) return true;
    return !path.has_extension() && is_file(path) && starts_as_picture(read_data_file(path, start, kKiB));
}

std::shared_ptr<SampleReader> open_images(Reading& reading) {
    SourceSettings& settings = reading.settings;
    if (reading.wants_label() && !settings.label.empty())
        throw ConfigError(
            R"(source.label: pictures get their labels from their folders, so it can only be "none")");
    const bool from_folder = is_folder(settings.path);
    SampleList list{.pictures = {settings.path}};
    if (from_folder) {
        const Names classes = class_folders_of(settings.path, settings.masks);
        list.pictures = list_pictures(reading, classes);
        set_aside_masks(reading, list.pictures);
        if (list.pictures.empty()) reading.refuse("expected pictures in it or below it, found none");
        refuse_masks_in_classes(reading, list.pictures);
        if (!classes.empty() && reading.wants_label())
            list.labels = labels_by_folder(reading, classes, list.pictures);
        if (!classes.empty() && !reading.wants_label()) list.version = ", no label";
        const bool has_labels = (list.labels && list.labels->class_count > 1) || !settings.masks.empty();
        check_for_other_data(reading, settings.path, "images", has_labels);
        if (!list.labels && settings.masks.empty())
            reading.note(
                "the pictures have no labels; class folders, or a table of their names, would give them");
    }
    list.size = std::ssize(list.pictures);
    if (!settings.masks.empty())
        add_masks(reading, from_folder ? settings.path : settings.path.parent_path(), list);
    return open_list(reading, std::move(list));
}

}  // namespace

const SourceFormat kImagesFormat{"images", "a folder of pictures", recognises_images, open_images};

}  // namespace feedscope
