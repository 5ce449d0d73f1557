#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "feedscope/base/error.h"
#include "feedscope/codec/jpeg_errors.h"
#include "feedscope/codec/picture_decoder.h"
#include "feedscope/codec/split_planes.h"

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
    JpegDecoder(std::span<const std::byte> file, const std::string& origin)
        : origin_(origin),
          has_end_marker_(file[file.size() - 2] == std::byte{0xFF} && file.back() == std::byte{JPEG_EOI}) {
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

    Orientation orientation() const override {
        constexpr std::size_t kPrefix = 6;
        for (const jpeg_marker_struct* marker = jpeg_.marker_list; marker != nullptr; marker = marker->next) {
            if (marker->data_length > kPrefix && std::memcmp(marker->data, "Exif\0\0", kPrefix) == 0) {
                return Orientation::from_exif({marker->data + kPrefix, marker->data_length - kPrefix});
            }
        }
        return {};
    }

    int largest_reduction() const noexcept override { return 8; }
    bool is_lossy() const noexcept override { return true; }

    void decode(int reduction, std::uint8_t* planes) override {
        start(reduction);
        read_rows(jpeg_.output_height, planes, 0);
        finish();
    }

    void decode_part(int reduction, std::uint8_t* planes, Window wanted, bool is_known_sound) override {
        // Colour is smoothed across neighbours, which a strip's outermost columns lack; and libjpeg does not
        // smooth a very narrow strip at all.
        constexpr std::int64_t kMargin = 8;
        // With these rare factors, libjpeg-turbo 2.1 gives a reduced strip other colours than the whole.
        if (jpeg_.max_h_samp_factor > 2 || jpeg_.max_v_samp_factor > 2) return decode(reduction, planes);
        start(reduction);
        const JDIMENSION height = jpeg_.output_height;
        auto left = static_cast<JDIMENSION>(std::max<std::int64_t>(wanted.left - kMargin, 0));
        auto width =
            static_cast<JDIMENSION>(std::min(wanted.left + wanted.size.width + kMargin, width_) - left);
        checked([&] {
            jpeg_crop_scanline(&jpeg_, &left, &width);
            jpeg_skip_scanlines(&jpeg_, wanted.top);
        });
        read_rows(wanted.top + wanted.size.height, planes, left);
        if (is_known_sound && has_end_marker_) return;
        // Skipping the last row too would leave the rest unread, and its damage unseen.
        if (jpeg_.output_scanline < height)
            checked([&] { jpeg_skip_scanlines(&jpeg_, height - 1 - jpeg_.output_scanline); });
        read_rows(height, planes, left);
        finish();
    }

private:
    bool has_inks() const { return jpeg_.jpeg_color_space == JCS_CMYK || jpeg_.jpeg_color_space == JCS_YCCK; }

    void start(int reduction) {
        jpeg_.out_color_space = has_inks() ? JCS_CMYK : JCS_RGB;
        jpeg_.scale_num = 1;
        jpeg_.scale_denom = reduction;
        checked([&] { jpeg_start_decompress(&jpeg_); });
        width_ = jpeg_.output_width;
    }

    // From the next row up to `end`. They go into the planes from column `left` on.
    void read_rows(JDIMENSION end, std::uint8_t* planes, std::int64_t left) {
        constexpr JDIMENSION kStripRows = 16;
        const std::int64_t pixels = jpeg_.output_width;
        const std::int64_t row_bytes = pixels * jpeg_.output_components;
        const auto split = has_inks() ? split_inks : split_planes;
        std::vector<std::uint8_t> strip(kStripRows * row_bytes);
        std::array<JSAMPROW, kStripRows> rows{};
        for (JDIMENSION row = 0; row < kStripRows; ++row) rows[row] = &strip[row * row_bytes];

        checked([&] {
            while (jpeg_.output_scanline < end) {
                const JDIMENSION top = jpeg_.output_scanline;
                const JDIMENSION count = std::min(kStripRows, end - top);
                for (JDIMENSION done = 0; done < count;)
                    done += jpeg_read_scanlines(&jpeg_, &rows[done], count - done);
                for (JDIMENSION row = 0; row < count; ++row)
                    split(rows[row], pixels, planes + (top + row) * width_ + left,
                          width_ * jpeg_.output_height);
            }
        });
    }

    // Only the missing end marker gives away a download that stopped in a file full of zeros.
    void finish() {
        checked([&] { jpeg_finish_decompress(&jpeg_); });
    }

    template <class Calls>
    void checked(Calls calls) {
        if (errors_.succeeds(calls)) return;
        throw DataError(origin_, errors_.ran_out_of_data()
                                     ? "the JPEG file is cut short"
                                     : fmt::format("cannot decode the JPEG file ({})", errors_.message()));
    }

    const std::string& origin_;
    bool has_end_marker_;
    std::int64_t width_ = 0;  // of the whole picture, once reduced
    JpegErrors errors_;
    Decompressor jpeg_;
};

}  // namespace

std::unique_ptr<PictureDecoder> open_jpeg(std::span<const std::byte> file, const std::string& origin) {
    return std::make_unique<JpegDecoder>(file, origin);
}

}  // namespace feedscope
