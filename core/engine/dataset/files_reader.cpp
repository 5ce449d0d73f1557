#include "feedscope/dataset/files_reader.h"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "feedscope/base/error.h"
#include "feedscope/codec/picture_decoder.h"
#include "feedscope/source/files/data_files.h"

namespace feedscope {
namespace {

// Null where Pillow may give other pixels: it clips 16-bit grey, and turns some formats upright.
std::unique_ptr<PictureDecoder> open_as_pillow(std::span<const std::byte> file, const std::string& origin) {
    const std::string_view bytes(reinterpret_cast<const char*>(file.data()), file.size());
    if (!bytes.starts_with("\xFF\xD8") && !bytes.starts_with("\x89PNG") && !bytes.starts_with("RIFF"))
        return nullptr;
    std::unique_ptr<PictureDecoder> decoder = open_picture(file, origin);
    return decoder->is_deep() ? nullptr : std::move(decoder);
}

class FilesReader final : public SampleReader {
public:
    FilesReader(std::vector<std::string> files, std::vector<std::int64_t> labels,
                std::shared_ptr<const SampleReader> dataset)
        : files_(std::move(files)),
          labels_(std::move(labels)),
          dataset_(std::move(dataset)),
          was_left_(files_.size()) {
        const std::vector<Field>& fields = dataset_->layout().fields;
        if (std::ssize(files_) != dataset_->size() || labels_.size() != files_.size() || fields.size() != 2 ||
            !fields[0].has_extent || fields[0].type != ArrayType{Dtype::UInt8, {3}} ||
            fields[1].type != ArrayType{Dtype::Int64, {}})
            throw ConfigError("expected an RGB picture and a whole number for each file");
    }

    std::int64_t size() const noexcept override { return dataset_->size(); }
    const SampleLayout& layout() const noexcept override { return dataset_->layout(); }
    std::string origin(std::int64_t index) const override { return files_[index]; }

    Extent extent(std::int64_t index) const override {
        constexpr std::int64_t kUsualHeader = 4 * kKiB;
        std::vector<std::byte> memory;
        for (std::int64_t most = kUsualHeader;; most *= 32) {
            std::span<const std::byte> start;
            try {
                start = read_data_file(files_[index], memory, most);
                if (const auto decoder = open_as_pillow(start, files_[index])) return decoder->extent();
            } catch (const DataError&) {
                if (std::ssize(start) == most) continue;
            }
            return dataset_->extent(index);
        }
    }

    void read(std::int64_t index, SampleBuffer& buffer) const override {
        if (decodes(index, buffer)) return;
        was_left_[index] = true;
        dataset_->read(index, buffer);
    }

private:
    bool decodes(std::int64_t index, SampleBuffer& buffer) const try {
        const std::span<const std::byte> file = read_data_file(files_[index], buffer.encoded);
        const Nanoseconds start = now();
        const std::unique_ptr<PictureDecoder> decoder = open_as_pillow(file, files_[index]);
        if (!decoder) return false;
        const Extent extent = buffer.extent = decoder->extent();
        const std::int64_t bytes = layout().bytes_at(extent);
        std::byte* const sample = buffer.reserve(bytes);
        auto* const planes = reinterpret_cast<std::uint8_t*>(sample);
        if (buffer.wanted) {
            decoder->decode_part(1, planes, buffer.wanted(0, extent),
                                 buffer.is_known_sound && !was_left_[index]);
        } else {
            decoder->decode(1, planes);
        }
        std::fill(sample + layout().fields[0].bytes_at(extent), sample + bytes, std::byte{});
        std::memcpy(sample + layout().offset_of(1, extent), &labels_[index], sizeof(std::int64_t));
        buffer.decode_time = now() - start;
        return true;
    } catch (const DataError&) {
        return false;
    }

    std::vector<std::string> files_;
    std::vector<std::int64_t> labels_;
    std::shared_ptr<const SampleReader> dataset_;
    // That the dataset could read a file does not make it sound.
    mutable std::vector<std::atomic<bool>> was_left_;
};

}  // namespace

std::shared_ptr<const SampleReader> files_reader_of(std::vector<std::string> files,
                                                    std::vector<std::int64_t> labels,
                                                    std::shared_ptr<const SampleReader> dataset) {
    return std::make_shared<FilesReader>(std::move(files), std::move(labels), std::move(dataset));
}

}  // namespace feedscope
