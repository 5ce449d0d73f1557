#include "feedscope/source/listed_source.h"

#include <fmt/format.h>

#include "feedscope/base/error.h"
#include "feedscope/source/decode_picture.h"
#include "feedscope/source/files/path_spellings.h"
#include "feedscope/source/images/picture_files.h"
#include "feedscope/source/images/picture_survey.h"
#include "feedscope/source/source_format.h"

namespace feedscope {
namespace {

class ListedSource final : public SampleReader {
public:
    ListedSource(Reading& reading, SampleList list)
        : name_(reading.settings.path),
          short_side_(static_cast<std::int32_t>(reading.settings.short_side)),
          list_(std::move(list)) {
        if (!list_.pictures.empty())
            layout_.fields.push_back(
                {"image", {settle_depth(reading, PictureFiles::at(list_.pictures)), {3}}, true});
        if (!list_.features.empty()) layout_.fields.push_back({"features", list_.feature_type});
        if (list_.labels) layout_.fields.push_back(list_.labels->field());
        if (list_.masks.empty()) return;
        has_binary_masks_ = settle_binary_masks(reading, PictureFiles::at(list_.masks));
        layout_.fields.push_back({"mask", {Dtype::UInt8, {}}, true});
    }

    std::int64_t size() const noexcept override { return list_.size; }
    const SampleLayout& layout() const noexcept override { return layout_; }
    std::int64_t class_count() const noexcept override {
        return list_.labels ? list_.labels->class_count : 0;
    }
    std::vector<std::string> class_names() const override {
        return list_.labels ? list_.labels->names : std::vector<std::string>();
    }

    std::string origin(std::int64_t index) const override {
        if (list_.pictures.empty() || list_.pictures[index].empty())
            return fmt::format("{}[{}]", name_, list_.rows[index]);
        return as_on_disk(list_.pictures[index]);
    }

    Extent extent(std::int64_t index) const override {
        if (list_.pictures.empty()) return {};
        return with_picture(index,
                            [&](const std::string& path) { return picture_file_extent(path, short_side_); });
    }

    void read(std::int64_t index, SampleBuffer& buffer) const override {
        buffer.extent = {};
        buffer.decode_time = 0;
        if (list_.pictures.empty()) {
            check_readable(index);
            return write_listed_fields(index, buffer.reserve(layout_.bytes_at({})));
        }
        with_picture(index, [&](const std::string& path) {
            const std::span<const std::byte> file = read_data_file(path, buffer.encoded);
            const Nanoseconds start = now();
            const Extent unshrunk = is_deep() ? decode_deep_picture(file, path, short_side_, buffer)
                                              : decode_picture(file, path, short_side_, buffer);
            std::byte* const sample = buffer.reserve(layout_.bytes_at(buffer.extent));
            write_listed_fields(index, end_field(sample, layout_.fields.front().bytes_at(buffer.extent)));
            buffer.decode_time = now() - start;
            if (!list_.masks.empty()) read_mask(index, unshrunk, buffer);
        });
    }

    std::vector<std::string> files() const override {
        std::vector<std::string> files{name_};
        for (const std::vector<std::string>* paths : {&list_.pictures, &list_.masks}) {
            for (const std::string& path : *paths) files.push_back(as_on_disk(path));
        }
        return files;
    }

    SourceIdentity identity() const override {
        return {name_, fmt::format("short_side {}{}{}{}{}", short_side_, list_.masks.empty() ? "" : ", masks",
                                   has_binary_masks_ ? ", binary" : "", is_deep() ? ", 16 bits" : "",
                                   list_.version)};
    }

    std::string version_of(std::int64_t index) const override {
        const bool has_class = list_.labels && !list_.labels->classes.empty();
        const std::int64_t label = has_class ? list_.labels->classes[index] : 0;
        if (list_.pictures.empty()) return fmt::format("label {}", label);
        return with_picture(index, [&](const std::string& path) {
            return fmt::format(
                "{} label {}{}", file_version(path), label,
                list_.masks.empty() ? "" : " mask " + file_version(as_on_disk(list_.masks[index])));
        });
    }

private:
    bool is_deep() const noexcept { return layout_.fields.front().type.dtype == Dtype::UInt16; }

    std::string as_on_disk(const std::string& path) const {
        return list_.lines.empty() || path.empty() ? path : spellings_.find(path);
    }

    void check_readable(std::int64_t index) const {
        if (const auto fault = list_.faults.find(index); fault != list_.faults.end())
            throw DataError(origin(index), fault->second);
    }

    // A skipped sample is listed under its picture, so an error also says where a table names it.
    template <class Use>
    std::invoke_result_t<Use, std::string> with_picture(std::int64_t index, Use use) const {
        check_readable(index);
        const std::string path = origin(index);
        try {
            return use(path);
        } catch (const DataError& error) {
            if (list_.lines.empty()) throw;
            throw DataError(path,
                            fmt::format("{} (line {} of {})", error.reason(), list_.lines[index], name_));
        }
    }

    void write_listed_fields(std::int64_t index, std::byte* next) const {
        if (!list_.features.empty()) {
            const std::int64_t bytes = list_.feature_type.bytes();
            std::memcpy(next, &list_.features[index * bytes], bytes);
            next = end_field(next, bytes);
        }
        if (list_.labels) list_.labels->write(index, next);
    }

    void read_mask(std::int64_t index, Extent unshrunk, SampleBuffer& buffer) const {
        const std::string path = as_on_disk(list_.masks[index]);
        std::byte* const mask = &buffer.bytes[layout_.offset_of(layout_.fields.size() - 1, buffer.extent)];
        try {
            const std::span<const std::byte> file = read_data_file(path, buffer.encoded);
            const Nanoseconds start = now();
            decode_mask(file, path, unshrunk, has_binary_masks_, buffer, mask);
            buffer.decode_time += now() - start;
        } catch (const DataError& error) {
            throw DataError(origin(index), std::string("its mask ") + error.what());
        }
        end_field(mask, layout_.fields.back().bytes_at(buffer.extent));
    }

    std::string name_;
    std::int32_t short_side_;
    SampleList list_;
    SampleLayout layout_;
    bool has_binary_masks_ = false;
    PathSpellings spellings_;
};

}  // namespace

std::shared_ptr<SampleReader> open_list(Reading& reading, SampleList list) {
    return std::make_shared<ListedSource>(reading, std::move(list));
}

}  // namespace feedscope
