#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>

#include "feedscope/base/error.h"
#include "feedscope/base/text.h"
#include "feedscope/source/data_files.h"
#include "feedscope/source/decode_picture.h"
#include "feedscope/source/source_format.h"

namespace feedscope {
namespace fs = std::filesystem;
namespace {

// Files of the formats that have no decoder are samples too: reading one says so, and "skip" lists it.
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

std::string joined(const std::string& folder, std::string_view name) {
    return fmt::format("{}{}{}", folder, folder.ends_with('/') ? "" : "/", name);
}

// Visits the pictures in a folder and all below it, in no particular order, until `visit` returns false.
class PictureWalk {
public:
    explicit PictureWalk(std::function<bool(std::string path)> visit) : visit_(std::move(visit)) {}

    bool walk(const std::string& folder) {
        if (!enter(folder)) return true;
        const bool finished = for_each_entry(folder, [&](const FolderEntry& entry) {
            if (is_picture(entry)) return visit_(joined(folder, entry.name));
            return !entry.is_folder() || walk(joined(folder, entry.name));
        });
        entered_.pop_back();
        return finished;
    }

    // False for a folder that the walk is already inside, which a link can lead back to.
    bool enter(const std::string& folder) {
        struct stat status {};
        ::stat(folder.c_str(), &status);  // if this fails, so does the listing, which says why
        const std::pair identity(status.st_dev, status.st_ino);
        if (std::find(entered_.begin(), entered_.end(), identity) != entered_.end()) return false;
        entered_.push_back(identity);
        return true;
    }

private:
    std::function<bool(std::string)> visit_;
    std::vector<std::pair<dev_t, ino_t>> entered_;
};

// Samples are in the byte order of their classes, then of their paths.
class ImagesSource final : public SampleReader {
public:
    explicit ImagesSource(const SourceSettings& settings)
        : root_(settings.path), short_side_(static_cast<std::int32_t>(settings.short_side)) {
        if (is_folder(settings.path)) {
            list(settings.path.string());
        } else {
            paths_.push_back(settings.path.string());
        }
        layout_.fields.push_back({"image", {Dtype::UInt8, {3}}, true});
        if (!class_ends_.empty()) layout_.fields.push_back(label_field());
    }

    std::int64_t size() const noexcept override { return std::ssize(paths_); }
    const SampleLayout& layout() const noexcept override { return layout_; }
    std::int64_t class_count() const noexcept override { return std::ssize(class_ends_); }
    std::string origin(std::int64_t index) const override { return paths_[index]; }

    Extent extent(std::int64_t index) const override {
        constexpr std::int64_t kUsualHeader = 4 * kKiB;
        const std::string& path = paths_[index];
        std::vector<std::byte> memory;
        for (std::int64_t most = kUsualHeader;; most *= 32) {
            const std::span<const std::byte> start = read_data_file(path, memory, most);
            try {
                return picture_extent(start, path, short_side_);
            } catch (const DataError&) {
                if (std::ssize(start) < most) throw;
            }
        }
    }

    void read(std::int64_t index, SampleBuffer& buffer) const override {
        const std::span<const std::byte> file = read_data_file(paths_[index], buffer.encoded);
        const Nanoseconds start = now();
        decode_picture(file, paths_[index], short_side_, buffer);
        std::byte* sample = buffer.reserve(layout_.bytes_at(buffer.extent));
        std::byte* next = end_field(sample, layout_.fields.front().bytes_at(buffer.extent));
        if (!class_ends_.empty()) write_label(next, label_of(index));
        buffer.decode_time = now() - start;
    }

    SourceIdentity identity() const override { return {root_, fmt::format("short_side {}", short_side_)}; }
    std::string version_of(std::int64_t index) const override {
        return fmt::format("{} label {}", file_version(paths_[index]), label_of(index));
    }

private:
    std::int64_t label_of(std::int64_t index) const {
        return std::upper_bound(class_ends_.begin(), class_ends_.end(), index) - class_ends_.begin();
    }

    void list(const std::string& root) {
        std::vector<std::string> classes;
        std::vector<std::string> loose;
        for_each_entry(root, [&](const FolderEntry& entry) {
            if (is_picture(entry)) {
                loose.push_back(joined(root, entry.name));
            } else if (entry.is_folder()) {
                classes.push_back(joined(root, entry.name));
            }
            return true;
        });
        std::sort(classes.begin(), classes.end());

        PictureWalk pictures([&](std::string path) {
            paths_.push_back(std::move(path));
            return true;
        });
        pictures.enter(root);
        for (const std::string& folder : classes) {
            const std::int64_t begin = size();
            pictures.walk(folder);
            std::sort(paths_.begin() + begin, paths_.end());
            class_ends_.push_back(size());
        }
        // Subfolders without a picture among them, of annotations say, are no classes.
        if (paths_.empty()) {
            class_ends_.clear();
            paths_ = std::move(loose);
            std::sort(paths_.begin(), paths_.end());
        }
        if (paths_.empty()) throw DataError(root, "expected JPEG or PNG files in it or below it, found none");
    }

    std::string root_;
    std::int32_t short_side_;
    SampleLayout layout_;
    std::vector<std::string> paths_;
    std::vector<std::int64_t> class_ends_;  // one past each class's last sample
};

bool recognises_images(const fs::path& path) {
    if (!is_folder(path)) return named_as_picture(path.filename().string());
    return !PictureWalk([](const std::string& /*path*/) { return false; }).walk(path.string());
}

std::shared_ptr<const SampleReader> open_images(const SourceSettings& settings) {
    return std::make_shared<ImagesSource>(settings);
}

}  // namespace

const SourceFormat kImagesFormat{"images", "a folder of JPEG or PNG files", recognises_images, open_images};

}  // namespace feedscope
