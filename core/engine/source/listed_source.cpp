#include "feedscope/source/listed_source.h"

#include <fmt/format.h>

#include <algorithm>

#include "feedscope/base/error.h"
#include "feedscope/base/url.h"
#include "feedscope/source/decode_picture.h"
#include "feedscope/source/files/path_spellings.h"
#include "feedscope/source/images/picture_files.h"
#include "feedscope/source/images/picture_survey.h"
#include "feedscope/source/source_format.h"
#include "feedscope/source/stored_samples.h"
#include "feedscope/store/opening.h"

namespace feedscope {
namespace {

class ListedSource final : public SampleReader, public StoredSamples {
public:
    ListedSource(Reading& reading, SampleList list)
        : name_(reading.settings.path),
          short_side_(static_cast<std::int32_t>(reading.settings.short_side)),
          list_(std::move(list)) {
        if (std::ranges::any_of(list_.pictures, is_url) || std::ranges::any_of(list_.masks, is_url))
            store_ = Opening().store();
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
        return store_ ? shown_name(as_on_disk(list_.pictures[index])) : as_on_disk(list_.pictures[index]);
    }

    Extent extent(std::int64_t index) const override {
        if (list_.pictures.empty()) return {};
        if (std::vector<std::byte> memory; store_) return extent_of(index, fetch(index, memory));
        return with_picture(index,
                            [&](const std::string& path) { return picture_file_extent(path, short_side_); });
    }

    void read(std::int64_t index, SampleBuffer& buffer) const override {
        if (!list_.pictures.empty()) return fetch_and_decode(index, buffer);
        buffer.extent = {};
        buffer.decode_time = 0;
        check_readable(index);
        write_listed_fields(index, buffer.reserve(layout_.bytes_at({})));
    }

    const StoredSamples* stored() const noexcept override { return list_.pictures.empty() ? nullptr : this; }
    bool is_remote() const noexcept override { return store_ != nullptr; }

    std::vector<Piece> pieces_of(std::int64_t index) const override {
        check_readable(index);
        std::vector<Piece> pieces;
        try {
            pieces.push_back(piece_at(list_.pictures[index]));
            if (!list_.masks.empty()) pieces.push_back(piece_at(list_.masks[index]));
        } catch (const DataError& error) {
            throw fault_in(index, pieces.size(), error);
        }
        return pieces;
    }

    // A skipped sample is listed under its picture, so an error also says where a table names it.
    DataError fault_in(std::int64_t index, std::size_t piece, const DataError& error) const override {
        const std::string reason = piece == 0 ? error.reason() : std::string("its mask ") + error.what();
        return {origin(index), list_.lines.empty()
                                   ? reason
                                   : fmt::format("{} (line {} of {})", reason, list_.lines[index], name_)};
    }

    Extent extent_of(std::int64_t index, StoredSample sample) const override {
        return with_picture(index, [&](const std::string& name) {
            return picture_extent(sample.piece(0), name, short_side_);
        });
    }

    void decode(std::int64_t index, StoredSample sample, SampleBuffer& buffer) const override {
        const Nanoseconds start = now();
        std::size_t piece = 0;
        try {
            const Extent unshrunk = is_deep()
                                        ? decode_deep_picture(sample.piece(0), name_, short_side_, buffer)
                                        : decode_picture(sample.piece(0), name_, short_side_, buffer);
            std::byte* const fields = buffer.reserve(layout_.bytes_at(buffer.extent));
            write_listed_fields(index, end_field(fields, layout_.fields.front().bytes_at(buffer.extent)));
            if (!list_.masks.empty()) {
                std::byte* const mask = fields + layout_.offset_of(layout_.fields.size() - 1, buffer.extent);
                decode_mask(sample.piece(++piece), shown_name(list_.masks[index]), unshrunk,
                            has_binary_masks_, buffer, mask);
                end_field(mask, layout_.fields.back().bytes_at(buffer.extent));
            }
        } catch (const DataError& error) {
            throw fault_in(index, piece, error);
        }
        buffer.decode_time = now() - start;
    }

    std::vector<std::string> files() const override {
        std::vector<std::string> files{name_};
        for (const std::vector<std::string>* paths : {&list_.pictures, &list_.masks}) {
            for (const std::string& path : *paths) files.push_back(as_on_disk(path));
        }
        return files;
    }

    SourceIdentity identity() const override {
        // Whether an object that no listing has shown is the same as last time would take a request.
        const auto is_unlisted = [&](const std::string& path) {
            return is_url(path) && !store_->known_facts(path);
        };
        if (store_ && (std::ranges::any_of(list_.pictures, is_unlisted) ||
                       std::ranges::any_of(list_.masks, is_unlisted)))
            return {};
        return {name_, fmt::format("short_side {}{}{}{}{}", short_side_, list_.masks.empty() ? "" : ", masks",
                                   has_binary_masks_ ? ", binary" : "", is_deep() ? ", 16 bits" : "",
                                   list_.version)};
    }

    std::string version_of(std::int64_t index) const override {
        const bool has_class = list_.labels && !list_.labels->classes.empty();
        const std::int64_t label = has_class ? list_.labels->classes[index] : 0;
        if (list_.pictures.empty()) return fmt::format("label {}", label);
        return with_picture(index, [&](const std::string& /*name*/) {
            return fmt::format("{} label {}{}", version_at(list_.pictures[index]), label,
                               list_.masks.empty() ? "" : " mask " + version_at(list_.masks[index]));
        });
    }

private:
    bool is_deep() const noexcept { return layout_.fields.front().type.dtype == Dtype::UInt16; }

    std::string as_on_disk(const std::string& path) const {
        return list_.lines.empty() || path.empty() ? path : spellings_.find(path);
    }

    std::string version_at(const std::string& path) const {
        return is_url(path) ? piece_at(path).file->version() : file_version(as_on_disk(path));
    }

    Piece piece_at(const std::string& path) const {
        if (is_url(path)) {
            return {std::make_shared<OpenFile>(std::make_shared<RemoteObject>(store_, path)),
                    {0, store_->known_facts(path).value_or(RemoteStore::Facts{ByteRange::kWhole}).size}};
        }
        const auto file = std::make_shared<OpenFile>(as_on_disk(path));
        return {file, {0, file->size()}};
    }

    void check_readable(std::int64_t index) const {
        if (const auto fault = list_.faults.find(index); fault != list_.faults.end())
            throw DataError(origin(index), fault->second);
    }

    template <class Use>
    std::invoke_result_t<Use, std::string> with_picture(std::int64_t index, Use use) const {
        check_readable(index);
        try {
            return use(origin(index));
        } catch (const DataError& error) {
            throw fault_in(index, 0, error);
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

    std::string name_;
    std::int32_t short_side_;
    SampleList list_;
    SampleLayout layout_;
    bool has_binary_masks_ = false;
    PathSpellings spellings_;
    std::shared_ptr<RemoteStore> store_;  // null if all files are local
};

}  // namespace

std::shared_ptr<SampleReader> open_list(Reading& reading, SampleList list) {
    return std::make_shared<ListedSource>(reading, std::move(list));
}

}  // namespace feedscope
