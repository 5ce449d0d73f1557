#include <avif/avif.h>

#include <bit>
#include <new>

#include "feedscope/codec/raster_decoder.h"

namespace feedscope {
namespace {

class AvifDecoder final : public RasterDecoder {
public:
    AvifDecoder(std::span<const std::byte> file, const std::string& origin)
        : RasterDecoder("AVIF", origin), avif_(avifDecoderCreate(), avifDecoderDestroy) {
        if (!avif_) throw std::bad_alloc();
        avif_->strictFlags = AVIF_STRICT_DISABLED;
        check(avifDecoderSetIOMemory(avif_.get(), reinterpret_cast<const std::uint8_t*>(file.data()),
                                     file.size()));
        check(avifDecoderParse(avif_.get()));
        set_extent(avif_->image->height, avif_->image->width);
    }

    Orientation orientation() const override {
        // By mirror (none, top to bottom, left to right), then by the quarter turns that come before it.
        constexpr std::array<std::array<int, 4>, 3> kTags{{{1, 8, 3, 6}, {4, 5, 2, 7}, {2, 7, 4, 5}}};
        const avifImage& image = *avif_->image;
        const int turns = (image.transformFlags & AVIF_TRANSFORM_IROT) != 0 ? image.irot.angle % 4 : 0;
        // The one member of `imir` has another name in each version of the library.
        const int axis = std::bit_cast<std::uint8_t>(image.imir) % 2;
        return Orientation::from_tag(
            kTags[(image.transformFlags & AVIF_TRANSFORM_IMIR) != 0 ? 1 + axis : 0][turns]);
    }

    bool is_lossy() const noexcept override { return true; }

private:
    void check(avifResult result) const {
        if (result != AVIF_RESULT_OK) refuse(avifResultToString(result));
    }

    Raster read() override {
        constexpr int kChannels = 4;
        check(avifDecoderNextImage(avif_.get()));
        avifRGBImage rgba;
        avifRGBImageSetDefaults(&rgba, avif_->image);
        if (std::int64_t{rgba.height} != extent().height || std::int64_t{rgba.width} != extent().width)
            refuse("its frame has another size than its header says");
        std::vector<std::uint8_t> pixels(kChannels * area());
        rgba.depth = 8;
        rgba.pixels = pixels.data();
        rgba.rowBytes = kChannels * rgba.width;
        check(avifImageYUVToRGB(avif_->image, &rgba));
        return {.channels = kChannels, .numbers = {pixels.begin(), pixels.end()}};
    }

    std::unique_ptr<avifDecoder, void (*)(avifDecoder*)> avif_;
};

}  // namespace

std::unique_ptr<PictureDecoder> open_avif(std::span<const std::byte> file, const std::string& origin) {
    return std::make_unique<AvifDecoder>(file, origin);
}

}  // namespace feedscope
