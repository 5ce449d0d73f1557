#include "feedscope/source/images/picture_files.h"

#include <sys/stat.h>

#include <algorithm>
#include <array>

#include "feedscope/base/error.h"
#include "feedscope/base/url.h"
#include "feedscope/codec/picture_decoder.h"
#include "feedscope/source/decode_picture.h"
#include "feedscope/source/files/data_names.h"
#include "feedscope/store/opening.h"

namespace feedscope {

bool named_as_picture(std::string_view name) {
    constexpr auto kExtensions = std::to_array<std::string_view>(
        {".jpg", ".jpeg", ".png", ".jpe", ".jfif", ".mpo", ".webp", ".bmp", ".gif", ".tif", ".tiff", ".ppm",
         ".pgm", ".pbm", ".pnm", ".heic", ".avif", ".jxl", ".jp2"});
    return std::ranges::find(kExtensions, extension_of(name)) != kExtensions.end();
}

// A link is believed to be what its name says, since following each of them would slow the listing.
bool is_picture(const std::string& folder, const FolderEntry& entry) {
    if (named_as_picture(entry.name)) return entry.is_link() || !entry.is_folder();
    // These come one for each picture, and would take longer to look into than all the rest.
    constexpr auto kAnnotations =
        std::to_array<std::string_view>({".txt", ".xml", ".json", ".npy", ".mat", ".csv"});
    if (std::ranges::count(kAnnotations, extension_of(entry.name)) > 0 || entry.is_folder()) return false;
    if (is_url(folder) && entry.name.find('.') != std::string_view::npos) return false;
    try {
        std::vector<std::byte> start;
        return starts_as_picture(read_data_file(joined_path(folder, entry.name), start, kKiB));
    } catch (const DataError&) {
        return false;
    }
}

Extent picture_file_extent(const std::string& file, std::int32_t short_side) {
    const OpenFile open(file);
    return picture_extent(open, {0, open.size()}, file, short_side);
}

std::string joined_path(const std::string& folder, std::string_view name) {
    std::string path;
    path.reserve(folder.size() + 1 + name.size());
    path.append(folder).append(folder.ends_with('/') ? "" : "/").append(name);
    return path;
}

std::string_view without_extension(std::string_view name) {
    return named_as_picture(name) ? name.substr(0, name.rfind('.', name.find('?', name.find('.')))) : name;
}

std::vector<std::string> pictures_below(const std::string& folder, std::size_t most) {
    if (most == SIZE_MAX) Opening().list_all_below(folder);
    std::vector<std::string> paths;
    PictureWalk([&](std::string path) {
        paths.push_back(std::move(path));
        return paths.size() < most;
    }).walk(folder);
    std::ranges::sort(paths);
    return paths;
}

bool PictureWalk::walk(const std::string& folder) {
    if (!avoid(folder)) return true;
    const bool finished = for_each_entry(folder, [&](const FolderEntry& entry) {
        if (is_picture(folder, entry)) return visit_(joined_path(folder, entry.name));
        if (entry.is_folder()) return walk(joined_path(folder, entry.name));
        if (others_++ == 0 || entry.name < first_other_) first_other_ = entry.name;
        return true;
    });
    avoided_.pop_back();
    return finished;
}

bool PictureWalk::avoid(const std::string& folder) {
    struct stat status {};
    if (is_url(folder)) {
        status.st_ino = std::hash<std::string>()(folder);
    } else {
        ::stat(folder.c_str(), &status);  // if this fails, so does the listing, which says why
    }
    const std::pair identity(status.st_dev, status.st_ino);
    if (std::find(avoided_.begin(), avoided_.end(), identity) != avoided_.end()) return false;
    avoided_.push_back(identity);
    return true;
}

}  // namespace feedscope
