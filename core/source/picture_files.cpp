#include "feedscope/source/picture_files.h"

#include <sys/stat.h>

#include <algorithm>
#include <array>

#include "feedscope/base/text.h"
#include "feedscope/source/decode_picture.h"

namespace feedscope {

bool named_as_picture(std::string_view name) {
    constexpr std::array<std::string_view, 15> kExtensions{".jpg",  ".jpeg", ".jpe",  ".jfif", ".png",
                                                           ".webp", ".bmp",  ".gif",  ".tif",  ".tiff",
                                                           ".ppm",  ".pgm",  ".heic", ".avif", ".jxl"};
    const std::string extension = lower_case(name.substr(std::min(name.rfind('.'), name.size())));
    return std::find(kExtensions.begin(), kExtensions.end(), extension) != kExtensions.end();
}

// A link is believed to be what its name says, since following each of them would slow the listing.
bool is_picture(const FolderEntry& entry) {
    return named_as_picture(entry.name) && (entry.is_link() || !entry.is_folder());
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

bool PictureWalk::walk(const std::string& folder) {
    if (!avoid(folder)) return true;
    const bool finished = for_each_entry(folder, [&](const FolderEntry& entry) {
        if (is_picture(entry)) return visit_(joined_path(folder, entry.name));
        return !entry.is_folder() || walk(joined_path(folder, entry.name));
    });
    avoided_.pop_back();
    return finished;
}

bool PictureWalk::avoid(const std::string& folder) {
    struct stat status {};
    ::stat(folder.c_str(), &status);  // if this fails, so does the listing, which says why
    const std::pair identity(status.st_dev, status.st_ino);
    if (std::find(avoided_.begin(), avoided_.end(), identity) != avoided_.end()) return false;
    avoided_.push_back(identity);
    return true;
}

}  // namespace feedscope
