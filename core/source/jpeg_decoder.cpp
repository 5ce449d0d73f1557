#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "feedscope/base/error.h"
#include "feedscope/source/jpeg_errors.h"
#include "feedscope/source/picture_decoder.h"
#include "feedscope/source/split_planes.h"

namespace feedscope {
namespace {

constexpr int kExifMarker = JPEG_APP0 + 1;

// Inks are taken to be stored inverted, as Adobe writes them and Pillow assumes.
void split_inks(const std::uint8_t* inks, std::int64_t count, std::uint8_t* red, std::int64_t plane_size) {
    for (std::int64_t i = 0; i < count; ++i, inks += 4) {
        for (int plane = 0; plane < 3; ++plane) {
            red[plane * plane_size + i] = static_cast<std::uint8_t>((inks[plane] * inks[3] + 127) / 255);
        }
    }
}

struct Decompressor : jpeg_decompress_struct {
    Decompressor() : jpeg_decompress_struct{} {}
    Decompressor(const Decompressor&) = delete;
    Decompressor& operator=(const Decompressor&) = delete;
    ~Decompressor() { jpeg_destroy_decompress(this); }
};

class JpegDecoder final : public PictureDecoder {
public:
    JpegDecoder(std::span<const std::byte> file, const std::string& origin) : origin_(origin) {
        jpeg_.err = &errors_;
        checked([&] {
            jpeg_create_decompress(&jpeg_);
            jpeg_mem_src(&jpeg_, reinterpret_cast<const unsigned char*>(file.data()), file.size());
            jpeg_save_markers(&jpeg_, kExifMarker, 0xFFFF);
            jpeg_read_header(&jpeg_, TRUE);
        });
    }

    Extent extent() const noexcept override {
        return {static_cast<std::int32_t>(jpeg_.image_height), static_cast<std::int32_t>(jpeg_.image_width)};
    }

    std::span<const std::uint8_t> exif() const noexcept override {
        constexpr std::size_t kPrefix = 6;
        for (const jpeg_marker_struct* marker = jpeg_.marker_list; marker != nullptr; marker = marker->next) {
            if (marker->data_length > kPrefix && std::memcmp(marker->data, "Exif\0\0", kPrefix) == 0) {
                return {marker->data + kPrefix, marker->data_length - kPrefix};
            }
        }
        return {};
    }

    int largest_reduction() const noexcept override { return 8; }
    bool is_lossy() const noexcept override { return true; }

    void decode(int reduction, std::uint8_t* planes) override {
        constexpr JDIMENSION kStripRows = 16;
        const bool has_inks = jpeg_.jpeg_color_space == JCS_CMYK || jpeg_.jpeg_color_space == JCS_YCCK;
        jpeg_.out_color_space = has_inks ? JCS_CMYK : JCS_RGB;
        jpeg_.scale_num = 1;
        jpeg_.scale_denom = reduction;
        checked([&] { jpeg_start_decompress(&jpeg_); });

        const std::int64_t width = jpeg_.output_width;
        const std::int64_t row_bytes = width * jpeg_.output_components;
        std::vector<std::uint8_t> strip(kStripRows * row_bytes);
        std::array<JSAMPROW, kStripRows> rows{};
        for (JDIMENSION row = 0; row < kStripRows; ++row) rows[row] = &strip[row * row_bytes];

        checked([&] {
            while (jpeg_.output_scanline < jpeg_.output_height) {
                const JDIMENSION top = jpeg_.output_scanline;
                const JDIMENSION count = std::min(kStripRows, jpeg_.output_height - top);
                for (JDIMENSION done = 0; done < count;)
                    done += jpeg_read_scanlines(&jpeg_, &rows[done], count - done);
                (has_inks ? split_inks : split_planes)(strip.data(), count * width, planes + top * width,
                                                       width * jpeg_.output_height);
            }
            // Only the missing end marker gives away a download that stopped in a file full of zeros.
            jpeg_finish_decompress(&jpeg_);
        });
    }

private:
    template <class Calls>
    void checked(Calls calls) {
        if (errors_.succeeds(calls)) return;
        throw DataError(origin_, errors_.ran_out_of_data()
                                     ? "the JPEG file is cut short"
                                     : fmt::format("cannot decode the JPEG file ({})", errors_.message()));
    }

    const std::string& origin_;
    JpegErrors errors_;
    Decompressor jpeg_;
};

}  // namespace

std::unique_ptr<PictureDecoder> open_jpeg(std::span<const std::byte> file, const std::string& origin) {
    return std::make_unique<JpegDecoder>(file, origin);
}

}  // namespace feedscope
