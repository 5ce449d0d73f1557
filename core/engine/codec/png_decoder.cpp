#include <fmt/format.h>
#include <spng.h>

#include <cstring>
#include <new>

#include "feedscope/base/error.h"
#include "feedscope/codec/picture_decoder.h"
#include "feedscope/codec/split_planes.h"

namespace feedscope {
namespace {

class PngDecoder final : public PictureDecoder {
public:
    PngDecoder(std::span<const std::byte> file, const std::string& origin)
        : origin_(origin), file_(file), png_(spng_ctx_new(0), spng_ctx_free) {
        if (!png_) throw std::bad_alloc();
        check(spng_set_png_buffer(png_.get(), file.data(), file.size()));
        check(spng_get_ihdr(png_.get(), &header_));
        // This reads up to the pixels. EXIF data after them is too late to decide the extent, and ignored.
        const int status = spng_get_exif(png_.get(), &exif_);
        if (status != SPNG_ECHUNKAVAIL) check(status);
    }

    Extent extent() const noexcept override {
        return {static_cast<std::int32_t>(header_.height), static_cast<std::int32_t>(header_.width)};
    }

    Orientation orientation() const override {
        return Orientation::from_exif({reinterpret_cast<const std::uint8_t*>(exif_.data), exif_.length});
    }

    bool is_deep() const noexcept override { return header_.bit_depth == 16; }

    void decode_deep(std::uint16_t* planes) override {
        const std::int64_t area = std::int64_t{header_.width} * header_.height;
        std::vector<std::uint16_t> pixels(4 * area);
        check(spng_decode_image(png_.get(), pixels.data(), 2 * pixels.size(), SPNG_FMT_RGBA16, 0));
        read_to_end();
        for (int plane = 0; plane < 3; ++plane) {
            for (std::int64_t i = 0; i < area; ++i) *planes++ = pixels[4 * i + plane];
        }
    }

    // SPNG_FMT_RGB8 expands grey and palettes, drops alpha and keeps the upper byte of 16 bits.
    void decode(int /*reduction*/, std::uint8_t* planes) override {
        const std::int64_t width = header_.width;
        const std::int64_t area = width * header_.height;
        if (header_.interlace_method != SPNG_INTERLACE_NONE) {
            std::vector<std::uint8_t> pixels(3 * area);
            check(spng_decode_image(png_.get(), pixels.data(), pixels.size(), SPNG_FMT_RGB8, 0));
            split_planes(pixels.data(), area, planes, area);
            return read_to_end();
        }
        std::vector<std::uint8_t> row(3 * width);
        check(spng_decode_image(png_.get(), nullptr, 0, SPNG_FMT_RGB8, SPNG_DECODE_PROGRESSIVE));
        for (std::int64_t start = 0; start < area; start += width) {
            const int status = spng_decode_row(png_.get(), row.data(), row.size());
            if (status != SPNG_EOI) check(status);
            split_planes(row.data(), width, planes + start, area);
        }
        read_to_end();
    }

    bool decode_numbers(std::uint8_t* plane) override {
        const int depth = header_.bit_depth;
        if (header_.color_type != SPNG_COLOR_TYPE_INDEXED && depth != 1 && depth != 16) return false;
        if (depth == 16 && header_.color_type != SPNG_COLOR_TYPE_GRAYSCALE)
            throw DataError(origin_, "expected one channel of class numbers, found several of 16 bits");
        std::size_t bytes = 0;
        check(spng_decoded_image_size(png_.get(), SPNG_FMT_PNG, &bytes));
        std::vector<std::uint8_t> rows(bytes);
        check(spng_decode_image(png_.get(), rows.data(), bytes, SPNG_FMT_PNG, 0));
        read_to_end();
        for (std::size_t start = 0; start < bytes; start += bytes / header_.height) {
            for (std::int64_t x = 0; x < header_.width; ++x) *plane++ = number_at(&rows[start], x);
        }
        return true;
    }

private:
    // Zeros inflate to rows too, so only the last checksum shows that the pixels are right. What comes after
    // it may be missing.
    void read_to_end() {
        const int status = spng_decode_chunks(png_.get());
        if (status != SPNG_IO_EOF || ends_inside_pixels()) check(status);
    }

    bool ends_inside_pixels() const {
        constexpr std::size_t kSignature = 8;
        constexpr std::size_t kFrame = 12;  // a chunk's length, type and checksum
        for (std::size_t at = kSignature; at + 8 <= file_.size();) {
            const bool has_pixels = std::memcmp(&file_[at + 4], "IDAT", 4) == 0;
            std::size_t length = 0;
            for (const std::byte each : file_.subspan(at, 4))
                length = length << 8 | std::to_integer<std::size_t>(each);
            at += kFrame + length;
            if (has_pixels && at > file_.size()) return true;
        }
        return false;
    }

    // Numbers of under 8 bits are packed from a byte's top down; those of 16 are in native order.
    std::uint8_t number_at(const std::uint8_t* row, std::int64_t x) const {
        const int depth = header_.bit_depth;
        if (depth < 16) return row[x * depth / 8] >> (8 - depth - x * depth % 8) & ((1 << depth) - 1);
        std::uint16_t number = 0;
        std::memcpy(&number, row + 2 * x, sizeof number);
        if (number > 255)
            throw DataError(origin_, fmt::format("expected class numbers up to 255, found {}", number));
        return static_cast<std::uint8_t>(number);
    }

    void check(int status) const {
        if (status == SPNG_OK) return;
        throw DataError(origin_, status == SPNG_IO_EOF
                                     ? "the PNG file is cut short"
                                     : fmt::format("cannot decode the PNG file ({})", spng_strerror(status)));
    }

    const std::string& origin_;
    std::span<const std::byte> file_;
    std::unique_ptr<spng_ctx, void (*)(spng_ctx*)> png_;
    spng_ihdr header_{};
    spng_exif exif_{};
};

}  // namespace

std::unique_ptr<PictureDecoder> open_png(std::span<const std::byte> file, const std::string& origin) {
    return std::make_unique<PngDecoder>(file, origin);
}

}  // namespace feedscope
