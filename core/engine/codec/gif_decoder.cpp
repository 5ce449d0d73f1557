#include <gif_lib.h>

#include <algorithm>
#include <cstring>

#include "feedscope/codec/raster_decoder.h"

namespace feedscope {
namespace {

// Of the first frame.
class GifDecoder final : public RasterDecoder {
public:
    GifDecoder(std::span<const std::byte> file, const std::string& origin)
        : RasterDecoder("GIF", origin), rest_(file) {
        int error = 0;
        gif_.reset(DGifOpen(&rest_, take_bytes, &error));
        if (!gif_) refuse_with(error);
        find_first_frame();
        const GifImageDesc& frame = gif_->Image;
        set_extent(std::max(gif_->SHeight, frame.Top + frame.Height),
                   std::max(gif_->SWidth, frame.Left + frame.Width));
    }

private:
    struct Closer {
        void operator()(GifFileType* gif) const { DGifCloseFile(gif, nullptr); }
    };

    static int take_bytes(GifFileType* gif, GifByteType* out, int wanted) {
        auto& rest = *static_cast<std::span<const std::byte>*>(gif->UserData);
        const std::size_t bytes = std::min<std::size_t>(wanted, rest.size());
        std::memcpy(out, rest.data(), bytes);
        rest = rest.subspan(bytes);
        return static_cast<int>(bytes);
    }

    [[noreturn]] void refuse_with(int error) const {
        const char* const said = GifErrorString(error);
        refuse(rest_.empty() ? "it is cut short" : said != nullptr ? said : "its data is damaged");
    }

    void check(int status) const {
        if (status != GIF_OK) refuse_with(gif_->Error);
    }

    void find_first_frame() {
        for (GifRecordType record = UNDEFINED_RECORD_TYPE;;) {
            check(DGifGetRecordType(gif_.get(), &record));
            if (record == IMAGE_DESC_RECORD_TYPE) return check(DGifGetImageDesc(gif_.get()));
            if (record != EXTENSION_RECORD_TYPE) refuse("it has no frame");
            int code = 0;
            GifByteType* block = nullptr;
            check(DGifGetExtension(gif_.get(), &code, &block));
            GraphicsControlBlock control{};
            if (code == GRAPHICS_EXT_FUNC_CODE && block != nullptr &&
                DGifExtensionToGCB(block[0], block + 1, &control) == GIF_OK)
                background_ = static_cast<std::uint16_t>(std::max(control.TransparentColor, 0));
            while (block != nullptr) check(DGifGetExtensionNext(gif_.get(), &block));
        }
    }

    Raster read() override {
        const GifImageDesc& frame = gif_->Image;
        Raster raster{.numbers = std::vector(area(), background_)};
        if (const ColorMapObject* map = frame.ColorMap != nullptr ? frame.ColorMap : gif_->SColorMap) {
            for (const GifColorType& colour : std::span(map->Colors, map->ColorCount))
                raster.palette.push_back({colour.Red, colour.Green, colour.Blue});
            raster.palette.resize(256);
        }
        using Passes = std::vector<std::pair<int, int>>;  // the first row, and the distance to the next
        std::vector<GifPixelType> line(frame.Width);
        for (const auto& [first, stride] :
             frame.Interlace ? Passes{{0, 8}, {4, 8}, {2, 4}, {1, 2}} : Passes{{0, 1}}) {
            for (std::int64_t y = first; y < frame.Height && frame.Width > 0; y += stride) {
                check(DGifGetLine(gif_.get(), line.data(), frame.Width));
                std::ranges::copy(line, &raster.numbers[(frame.Top + y) * extent().width + frame.Left]);
            }
        }
        return raster;
    }

    std::span<const std::byte> rest_;
    std::unique_ptr<GifFileType, Closer> gif_;
    std::uint16_t background_ = 0;  // around a frame that does not fill the picture
};

}  // namespace

std::unique_ptr<PictureDecoder> open_gif(std::span<const std::byte> file, const std::string& origin) {
    return std::make_unique<GifDecoder>(file, origin);
}

}  // namespace feedscope
