#include "feedscope/dataset/picture_reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <list>
#include <mutex>

#include "feedscope/base/bytes.h"
#include "feedscope/base/error.h"

namespace feedscope {
namespace {

// A dataset tells a picture's size only by making it, so the picture is held for the read that follows.
// Past this, the oldest is dropped and made twice.
constexpr std::int64_t kMostHeldBytes = 256 * kMiB;

class PictureReader final : public SampleReader {
public:
    PictureReader(std::shared_ptr<const ArrayData> data, const std::vector<std::string>& names)
        : data_(std::move(data)), size_(data_->size()) {
        const std::vector<StridedArray> first = data_->sample(0);
        for (std::size_t i = 0; i < first.size(); ++i) {
            Field field{names.at(i), first[i].type};
            const std::vector<std::int64_t> dims(field.type.shape.dims().begin(),
                                                 field.type.shape.dims().end());
            field.has_extent =
                (field.name == "image" && dims.size() == 3) || (field.name == "mask" && dims.size() == 2);
            if (field.has_extent) field.type.shape = Shape(std::vector(dims.begin(), dims.end() - 2));
            layout_.fields.push_back(std::move(field));
        }
        if (!layout_.fields.at(layout_.main_field()).has_extent)
            throw ConfigError("sample 0 has no picture named image");
    }

    std::int64_t size() const noexcept override { return size_; }
    const SampleLayout& layout() const noexcept override { return layout_; }
    std::string origin(std::int64_t index) const override { return data_->origin(index); }
    SourceIdentity identity() const override { return data_->identity(); }

    Extent extent(std::int64_t index) const override {
        Sample sample = make(index);
        const Extent extent = sample.extent;
        const std::lock_guard lock(mutex_);
        held_bytes_ += std::ssize(sample.bytes);
        held_.push_back(std::move(sample));
        for (; held_bytes_ > kMostHeldBytes; held_.pop_front())
            held_bytes_ -= std::ssize(held_.front().bytes);
        return extent;
    }

    void read(std::int64_t index, SampleBuffer& buffer) const override {
        std::optional<Sample> held = take_held(index);
        const Sample sample = held ? std::move(*held) : make(index);
        buffer.extent = sample.extent;
        buffer.decode_time = 0;
        copy_bytes(sample.bytes, buffer.reserve(std::ssize(sample.bytes)));
    }

    void forget_held() const {
        const std::lock_guard lock(mutex_);
        held_.clear();
        held_bytes_ = 0;
    }

private:
    struct Sample {
        std::int64_t index = 0;
        Extent extent;
        std::vector<std::byte> bytes;
    };

    std::optional<Sample> take_held(std::int64_t index) const {
        const std::lock_guard lock(mutex_);
        const auto found = std::ranges::find(held_, index, &Sample::index);
        if (found == held_.end()) return std::nullopt;
        Sample sample = std::move(*found);
        held_.erase(found);
        held_bytes_ -= std::ssize(sample.bytes);
        return sample;
    }

    Sample make(std::int64_t index) const {
        const std::vector<StridedArray> tensors = data_->sample(index);
        if (tensors.size() != layout_.fields.size()) {
            throw LayoutError(fmt::format("sample {} has {}, but sample 0 has {}", index,
                                          format_counted(std::ssize(tensors), "tensor"),
                                          layout_.fields.size()));
        }
        Sample sample{index};
        if (const Shape& picture = tensors[layout_.main_field()].type.shape; picture.rank() == 3)
            sample.extent = {static_cast<std::int32_t>(picture[1]), static_cast<std::int32_t>(picture[2])};
        sample.bytes.resize(layout_.bytes_at(sample.extent));
        for (std::size_t i = 0; i < tensors.size(); ++i) {
            const Field& field = layout_.fields[i];
            const ArrayType expected = field.type_at(sample.extent);
            if (tensors[i].type != expected) {
                throw LayoutError(fmt::format("field {} of {} is {}, but should be {} to go with sample 0",
                                              field.name, origin(index), tensors[i].type.to_string(),
                                              expected.to_string()));
            }
            copy_elements(tensors[i], sample.bytes.data() + layout_.offset_of(i, sample.extent));
        }
        return sample;
    }

    std::shared_ptr<const ArrayData> data_;
    std::int64_t size_;
    SampleLayout layout_;

    mutable std::mutex mutex_;
    mutable std::list<Sample> held_;
    mutable std::int64_t held_bytes_ = 0;
};

}  // namespace

std::shared_ptr<const SampleReader> picture_reader_of(std::shared_ptr<const ArrayData> data,
                                                      const std::vector<std::string>& names) {
    return std::make_shared<PictureReader>(std::move(data), names);
}

void forget_held_pictures(const SampleReader& reader) {
    if (const auto* pictures = dynamic_cast<const PictureReader*>(&reader)) pictures->forget_held();
}

}  // namespace feedscope
