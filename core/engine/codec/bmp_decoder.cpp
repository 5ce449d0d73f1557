#include <fmt/format.h>
#include <stb_image.h>

#include <algorithm>
#include <cstring>
#include <limits>

#include "feedscope/base/error.h"
#include "feedscope/codec/picture_decoder.h"
#include "feedscope/codec/split_planes.h"

namespace feedscope {
namespace {

// Places in the header.
constexpr std::int64_t kPixelsAt = 10;
constexpr std::int64_t kInfoAt = 14;  // where the size of the rest of it is
constexpr std::int64_t kWidthAt = 18;
constexpr std::int64_t kHeightAt = 22;
constexpr std::int64_t kDepthAt = 28;
constexpr std::int64_t kCompressionAt = 30;

constexpr std::int64_t kShortestInfo = 40;
constexpr std::int64_t kLongestInfo = 124;
constexpr std::int64_t kColours = 256;
constexpr std::int64_t kColourBytes = 4;

// stb_image decodes. It makes up what a file lacks, be it pixels or colours of the palette, so the header is
// read here too.
class BmpDecoder final : public PictureDecoder {
public:
    BmpDecoder(std::span<const std::byte> file, const std::string& origin) : origin_(origin), file_(file) {
        const std::int64_t info = number_at<std::uint32_t>(kInfoAt);
        if (info < kShortestInfo || info > kLongestInfo)
            refuse(fmt::format("expected a Windows header of 40 to 124 bytes, found one of {}", info));
        constexpr std::uint32_t kBitFields = 3;
        if (const auto method = number_at<std::uint32_t>(kCompressionAt); method != 0 && method != kBitFields)
            refuse(method < kBitFields ? "it is run-length encoded; save it as PNG" : "it is compressed");

        const std::int64_t height = std::abs(std::int64_t{number_at<std::int32_t>(kHeightAt)});
        const std::int32_t width = number_at<std::int32_t>(kWidthAt);
        if (height == 0 || height > std::numeric_limits<std::int32_t>::max() || width < 1)
            refuse(fmt::format("its size is {}×{}", height, width));
        extent_ = {static_cast<std::int32_t>(height), width};
        depth_ = number_at<std::uint16_t>(kDepthAt);
        if (depth_ != 1 && depth_ != 4 && (depth_ == 0 || depth_ % 8 != 0 || depth_ > 32))
            refuse(fmt::format("it has {} bits a pixel", depth_));
        palette_at_ = kInfoAt + info;
        pixels_at_ = number_at<std::uint32_t>(kPixelsAt);
        if (pixels_at_ < palette_at_ + (has_palette() ? kColourBytes : 0))
            refuse("its pixels start inside its header");
    }

    Extent extent() const noexcept override { return extent_; }

    void decode(int /*reduction*/, std::uint8_t* planes) override {
        check_whole();
        if (!has_palette()) return split_planes(load(file_, 3).get(), area(), planes, area());
        std::vector<std::byte> palette(kColours * kColourBytes);
        std::copy_n(&file_[palette_at_], std::min(pixels_at_ - palette_at_, std::ssize(palette)),
                    palette.begin());
        split_planes(load(with_palette(palette), 3).get(), area(), planes, area());
    }

    bool decode_numbers(std::uint8_t* plane) override {
        if (!has_palette()) return false;
        check_whole();
        std::vector<std::byte> greys(kColours * kColourBytes);
        for (std::size_t i = 0; i < greys.size(); ++i) greys[i] = static_cast<std::byte>(i / kColourBytes);
        std::copy_n(load(with_palette(greys), 1).get(), area(), plane);
        return true;
    }

private:
    using Pixels = std::unique_ptr<std::uint8_t, void (*)(void*)>;

    bool has_palette() const noexcept { return depth_ <= 8; }
    std::int64_t area() const noexcept { return std::int64_t{extent_.height} * extent_.width; }

    [[noreturn]] void refuse(std::string_view reason) const {
        throw DataError(origin_, fmt::format("cannot decode the BMP file ({})", reason));
    }

    void check_size(std::int64_t bytes) const {
        if (std::ssize(file_) < bytes) throw DataError(origin_, "the BMP file is cut short");
    }

    // Rows are padded to 4 bytes, but some writers leave the last as it is.
    void check_whole() const {
        const std::int64_t row = divide_up(extent_.width * depth_, 8);
        check_size(pixels_at_ + (extent_.height - 1) * round_up(row, 4) + row);
    }

    template <class Number>
    Number number_at(std::int64_t offset) const {
        check_size(offset + sizeof(Number));
        Number number{};
        std::memcpy(&number, &file_[offset], sizeof number);
        return number;
    }

    std::vector<std::byte> with_palette(std::span<const std::byte> palette) const {
        std::vector<std::byte> file(file_.begin(), file_.begin() + palette_at_);
        file.insert(file.end(), palette.begin(), palette.end());
        const auto pixels_at = static_cast<std::uint32_t>(file.size());
        std::memcpy(&file[kPixelsAt], &pixels_at, sizeof pixels_at);
        file.insert(file.end(), file_.begin() + pixels_at_, file_.end());
        return file;
    }

    Pixels load(std::span<const std::byte> file, int channels) const {
        const auto bytes = std::min<std::size_t>(file.size(), std::numeric_limits<int>::max());
        int width = 0;
        int height = 0;
        Pixels pixels(stbi_load_from_memory(reinterpret_cast<const stbi_uc*>(file.data()),
                                            static_cast<int>(bytes), &width, &height, nullptr, channels),
                      stbi_image_free);
        if (!pixels || Extent{height, width} != extent_)
            refuse("its header is damaged, or of a kind that is not read; save it as PNG");
        return pixels;
    }

    const std::string& origin_;
    std::span<const std::byte> file_;
    Extent extent_;
    std::int64_t depth_ = 0;
    std::int64_t palette_at_ = 0;
    std::int64_t pixels_at_ = 0;
};

}  // namespace

std::unique_ptr<PictureDecoder> open_bmp(std::span<const std::byte> file, const std::string& origin) {
    return std::make_unique<BmpDecoder>(file, origin);
}

}  // namespace feedscope
