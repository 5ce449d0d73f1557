#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "feedscope/base/error.h"
#include "feedscope/source/decode_picture.h"
#include "feedscope/source/layout_warnings.h"
#include "feedscope/source/mask_files.h"
#include "feedscope/source/picture_files.h"
#include "feedscope/source/source_format.h"
#include "feedscope/source/split_warning.h"

namespace feedscope {
namespace fs = std::filesystem;
namespace {

// True for the folder itself too.
bool lies_in(const fs::path& path, const fs::path& folder) {
    std::error_code ignored;
    const fs::path way =
        fs::weakly_canonical(path, ignored).lexically_relative(fs::weakly_canonical(folder, ignored));
    return !way.empty() && *way.begin() != "..";
}

// Samples are in the byte order of their classes, then of their paths.
class ImagesSource final : public SampleReader {
public:
    explicit ImagesSource(const SourceSettings& settings)
        : root_(settings.path), short_side_(static_cast<std::int32_t>(settings.short_side)) {
        const bool from_folder = is_folder(settings.path);
        const fs::path folder = from_folder ? settings.path : settings.path.parent_path();
        if (std::error_code ignored; fs::equivalent(settings.masks, folder, ignored))
            throw ConfigError("source.masks: expected a folder of its own, found that of the pictures");
        if (from_folder) {
            list(settings.masks);
            add_warnings(other_data_warnings(settings, "images"));
        } else {
            paths_.push_back(root_);
        }
        layout_.fields.push_back({"image", {Dtype::UInt8, {3}}, true});
        if (!class_ends_.empty()) layout_.fields.push_back(label_field());
        if (settings.masks.empty()) return;
        masks_.emplace(settings.masks.string(), folder.string(), paths_);
        layout_.fields.push_back({"mask", {Dtype::UInt8, {}}, true});
    }

    std::int64_t size() const noexcept override { return std::ssize(paths_); }
    const SampleLayout& layout() const noexcept override { return layout_; }
    std::int64_t class_count() const noexcept override { return std::ssize(class_ends_); }
    std::vector<std::string> class_names() const override { return class_names_; }
    std::vector<std::string> warnings() const override { return warnings_; }
    std::string origin(std::int64_t index) const override { return paths_[index]; }

    Extent extent(std::int64_t index) const override {
        return picture_file_extent(paths_[index], short_side_);
    }

    void read(std::int64_t index, SampleBuffer& buffer) const override {
        const std::span<const std::byte> file = read_data_file(paths_[index], buffer.encoded);
        const Nanoseconds start = now();
        const Extent unshrunk = decode_picture(file, paths_[index], short_side_, buffer);
        std::byte* sample = buffer.reserve(layout_.bytes_at(buffer.extent));
        std::byte* next = end_field(sample, layout_.fields.front().bytes_at(buffer.extent));
        if (!class_ends_.empty()) write_label(next, label_of(index));
        buffer.decode_time = now() - start;
        if (masks_) read_mask(index, unshrunk, buffer);
    }

    std::vector<std::string> files() const override {
        std::vector<std::string> files = paths_;
        if (masks_) files.insert(files.end(), masks_->files().begin(), masks_->files().end());
        return files;
    }
    SourceIdentity identity() const override {
        return {root_, fmt::format("short_side {}{}", short_side_, masks_ ? ", masks" : "")};
    }
    std::string version_of(std::int64_t index) const override {
        std::string version = fmt::format("{} label {}", file_version(paths_[index]), label_of(index));
        if (masks_) version += " mask " + file_version(masks_->mask_of(index, paths_[index]));
        return version;
    }

private:
    void add_warnings(const std::vector<std::string>& more) {
        warnings_.insert(warnings_.end(), more.begin(), more.end());
    }

    std::int64_t label_of(std::int64_t index) const {
        return std::upper_bound(class_ends_.begin(), class_ends_.end(), index) - class_ends_.begin();
    }

    void read_mask(std::int64_t index, Extent unshrunk, SampleBuffer& buffer) const {
        const std::string& path = masks_->mask_of(index, paths_[index]);
        std::byte* const mask = &buffer.bytes[layout_.offset_of(layout_.fields.size() - 1, buffer.extent)];
        try {
            const std::span<const std::byte> file = read_data_file(path, buffer.encoded);
            const Nanoseconds start = now();
            decode_mask(file, path, unshrunk, buffer, mask);
            buffer.decode_time += now() - start;
        } catch (const DataError& error) {
            // A skipped sample is listed under its picture, so the reason has to name the mask.
            throw DataError(paths_[index], std::string("its mask ") + error.what());
        }
        end_field(mask, layout_.fields.back().bytes_at(buffer.extent));
    }

    void list(const fs::path& masks) {
        std::vector<std::string> folders;
        std::vector<std::string> loose;
        for_each_entry(root_, [&](const FolderEntry& entry) {
            if (is_picture(entry)) {
                loose.push_back(joined_path(root_, entry.name));
            } else if (entry.is_folder()) {
                folders.emplace_back(entry.name);
            }
            return true;
        });
        list_classes(std::move(folders), masks);
        // Subfolders without a picture among them, of annotations say, are no classes.
        if (paths_.empty()) {
            class_names_.clear();
            class_ends_.clear();
            paths_ = std::move(loose);
            std::sort(paths_.begin(), paths_.end());
        } else {
            add_warnings(class_folder_warnings(root_, class_names_, std::ssize(loose)));
        }
        add_warnings(split_warnings(root_, class_names_));
        if (paths_.empty())
            throw DataError(root_, "expected JPEG, PNG, WebP or BMP files in it or below it, found none");
    }

    void list_classes(std::vector<std::string> names, const fs::path& masks) {
        std::sort(names.begin(), names.end());
        PictureWalk pictures([&](std::string path) {
            paths_.push_back(std::move(path));
            return true;
        });
        pictures.avoid(root_);
        if (!masks.empty()) pictures.avoid(masks.string());
        for (std::string& name : names) {
            const std::string folder = joined_path(root_, name);
            const std::int64_t begin = size();
            pictures.walk(folder);
            if (size() == begin && !masks.empty() && lies_in(masks, folder)) continue;
            std::sort(paths_.begin() + begin, paths_.end());
            class_names_.push_back(std::move(name));
            class_ends_.push_back(size());
        }
    }

    std::string root_;
    std::int32_t short_side_;
    SampleLayout layout_;
    std::vector<std::string> paths_;
    std::vector<std::string> class_names_;
    std::vector<std::int64_t> class_ends_;  // one past each class's last sample
    std::optional<MaskFiles> masks_;
    std::vector<std::string> warnings_;
};

bool recognises_images(const fs::path& path) {
    if (!is_folder(path)) return named_as_picture(path.filename().string());
    return !PictureWalk([](const std::string& /*path*/) { return false; }).walk(path.string());
}

std::shared_ptr<const SampleReader> open_images(const SourceSettings& settings) {
    return std::make_shared<ImagesSource>(settings);
}

}  // namespace

const SourceFormat kImagesFormat{"images", "a folder of JPEG, PNG, WebP or BMP files", recognises_images,
                                 open_images};

}  // namespace feedscope
