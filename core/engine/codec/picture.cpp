#include "feedscope/codec/picture.h"

#include <fmt/format.h>
#include <spng.h>

#include <cstdlib>
#include <memory>
#include <new>

#include "feedscope/base/error.h"
#include "feedscope/codec/jpeg_errors.h"

namespace feedscope {
namespace {

void check_whole(const Picture& picture) {
    if ((picture.channels == 1 || picture.channels == 3) && picture.height > 0 && picture.width > 0 &&
        std::ssize(picture.pixels) == std::int64_t{picture.channels} * picture.height * picture.width) {
        return;
    }
    throw Error(fmt::format("expected a grey or RGB picture, found {} bytes for {}×{}×{}",
                            picture.pixels.size(), picture.height, picture.width, picture.channels));
}

// Collects libjpeg's output in a string, a block at a time.
struct StringDestination : jpeg_destination_mgr {
    StringDestination() : jpeg_destination_mgr{} {
        init_destination = [](j_compress_ptr jpeg) { of(jpeg).keep(0); };
        term_destination = [](j_compress_ptr jpeg) { of(jpeg).keep(kBlock - jpeg->dest->free_in_buffer); };
        empty_output_buffer = [](j_compress_ptr jpeg) -> boolean {
            of(jpeg).keep(kBlock);
            return TRUE;
        };
    }

    static StringDestination& of(j_compress_ptr jpeg) { return *static_cast<StringDestination*>(jpeg->dest); }

    void keep(std::size_t count) {
        bytes.append(block.begin(), block.begin() + count);
        next_output_byte = block.data();
        free_in_buffer = kBlock;
    }

    static constexpr std::size_t kBlock = 4096;
    std::array<JOCTET, kBlock> block{};
    std::string bytes;
};

}  // namespace

std::string encode_png(const Picture& picture) {
    check_whole(picture);
    const auto check = [](int status) {
        if (status != SPNG_OK) throw Error(fmt::format("cannot encode a PNG: {}", spng_strerror(status)));
    };
    const std::unique_ptr<spng_ctx, void (*)(spng_ctx*)> png(spng_ctx_new(SPNG_CTX_ENCODER), spng_ctx_free);
    if (!png) throw std::bad_alloc();
    const std::uint8_t colours =
        picture.channels == 1 ? SPNG_COLOR_TYPE_GRAYSCALE : SPNG_COLOR_TYPE_TRUECOLOR;
    spng_ihdr header{.width = static_cast<std::uint32_t>(picture.width),
                     .height = static_cast<std::uint32_t>(picture.height),
                     .bit_depth = 8,
                     .color_type = colours};
    check(spng_set_option(png.get(), SPNG_ENCODE_TO_BUFFER, 1));
    check(spng_set_ihdr(png.get(), &header));
    check(spng_encode_image(png.get(), picture.pixels.data(), picture.pixels.size(), SPNG_FMT_PNG,
                            SPNG_ENCODE_FINALIZE));

    std::size_t size = 0;
    int status = SPNG_OK;
    const std::unique_ptr<void, void (*)(void*)> bytes(spng_get_png_buffer(png.get(), &size, &status),
                                                       std::free);
    check(status);
    return {static_cast<const char*>(bytes.get()), size};
}

std::string encode_jpeg(const Picture& picture) {
    constexpr int kQuality = 90;
    check_whole(picture);
    JpegErrors errors;
    StringDestination destination;
    jpeg_compress_struct jpeg{.err = &errors};
    const std::unique_ptr<jpeg_compress_struct, void (*)(j_compress_ptr)> cleanup(&jpeg,
                                                                                  jpeg_destroy_compress);
    const bool encoded = errors.succeeds([&] {
        jpeg_create_compress(&jpeg);
        jpeg.dest = &destination;
        jpeg.image_width = picture.width;
        jpeg.image_height = picture.height;
        jpeg.input_components = picture.channels;
        jpeg.in_color_space = picture.channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
        jpeg_set_defaults(&jpeg);
        jpeg_set_quality(&jpeg, kQuality, TRUE);
        jpeg.optimize_coding = TRUE;
        // Colour at full resolution keeps one red pixel red.
        jpeg.comp_info[0].h_samp_factor = 1;
        jpeg.comp_info[0].v_samp_factor = 1;
        jpeg_start_compress(&jpeg, TRUE);
        for (std::int64_t y = 0; y < picture.height; ++y) {
            auto* row = const_cast<std::uint8_t*>(&picture.pixels[y * picture.width * picture.channels]);
            jpeg_write_scanlines(&jpeg, &row, 1);
        }
        jpeg_finish_compress(&jpeg);
    });
    if (!encoded) throw Error(fmt::format("cannot encode a JPEG: {}", errors.message()));
    return std::move(destination.bytes);
}

}  // namespace feedscope
