#pragma once
#include <sys/types.h>

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "feedscope/block/sample_layout.h"
#include "feedscope/source/files/data_files.h"

// Finding picture files, and their sizes. Every failure is a DataError that names the file or folder.
namespace feedscope {

// True for the formats that have no decoder too: reading one says so, and "skip" lists it.
bool named_as_picture(std::string_view name);
// By its name, or else by its first bytes. On a server that takes a request, so an extension is believed.
bool is_picture(const std::string& folder, const FolderEntry& entry);
// Only a picture's extension is taken off.
std::string_view without_extension(std::string_view name);

// In byte order.
std::vector<std::string> pictures_below(const std::string& folder, std::size_t most = SIZE_MAX);

// What decode_picture() will give, from as little of the file as says so.
Extent picture_file_extent(const std::string& file, std::int32_t short_side);

std::string joined_path(const std::string& folder, std::string_view name);

// Visits the pictures in a folder and all below it, in no particular order, until `visit` returns false.
class PictureWalk {
public:
    explicit PictureWalk(std::function<bool(std::string path)> visit) : visit_(std::move(visit)) {}

    // Returns false if it was stopped.
    bool walk(const std::string& folder);

    // Keeps the walk out of a folder, whatever link leads to it. False if it was kept out already.
    bool avoid(const std::string& folder);

    // The files that it came to which are no pictures.
    std::int64_t others() const noexcept { return others_; }
    const std::string& first_other() const noexcept { return first_other_; }

private:
    std::int64_t others_ = 0;
    std::string first_other_;
    std::function<bool(std::string)> visit_;
    std::vector<std::pair<dev_t, ino_t>> avoided_;  // among them, those that the walk is inside
};

}  // namespace feedscope
