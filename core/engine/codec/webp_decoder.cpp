#include <webp/decode.h>
#include <webp/demux.h>

#include <cstring>

#include "feedscope/base/error.h"
#include "feedscope/codec/picture_decoder.h"
#include "feedscope/codec/split_planes.h"

namespace feedscope {
namespace {

class WebpDecoder final : public PictureDecoder {
public:
    WebpDecoder(std::span<const std::byte> file, const std::string& origin)
        : origin_(origin), file_{reinterpret_cast<const std::uint8_t*>(file.data()), file.size()} {
        check(WebPGetFeatures(file_.bytes, file_.size, &features_));
        const std::unique_ptr<WebPDemuxer, void (*)(WebPDemuxer*)> chunks(WebPDemuxPartial(&file_, &state_),
                                                                          WebPDemuxDelete);
        if (state_ == WEBP_DEMUX_PARSE_ERROR) check(VP8_STATUS_BITSTREAM_ERROR);
        if (!chunks || state_ == WEBP_DEMUX_PARSING_HEADER) check(VP8_STATUS_NOT_ENOUGH_DATA);
        if ((WebPDemuxGetI(chunks.get(), WEBP_FF_FORMAT_FLAGS) & EXIF_FLAG) == 0) return;

        check_whole();  // EXIF data comes after the pixels
        WebPChunkIterator exif;
        if (WebPDemuxGetChunk(chunks.get(), "EXIF", 1, &exif) != 0)
            exif_ = {exif.chunk.bytes, exif.chunk.size};
        WebPDemuxReleaseChunkIterator(&exif);
    }

    Extent extent() const noexcept override { return {features_.height, features_.width}; }

    // Some writers keep the prefix that a JPEG file has.
    Orientation orientation() const override {
        constexpr std::size_t kPrefix = 6;
        const bool is_prefixed =
            exif_.size() > kPrefix && std::memcmp(exif_.data(), "Exif\0\0", kPrefix) == 0;
        return Orientation::from_exif(exif_.subspan(is_prefixed ? kPrefix : 0));
    }

    bool is_lossy() const noexcept override {
        constexpr int kLossless = 2;
        return features_.format != kLossless;
    }

    void decode(int /*reduction*/, std::uint8_t* planes) override {
        check_whole();
        const std::int64_t area = std::int64_t{features_.height} * features_.width;
        if (features_.has_animation != 0) return decode_first_frame(area, planes);
        std::vector<std::uint8_t> pixels(3 * area);
        if (WebPDecodeRGBInto(file_.bytes, file_.size, pixels.data(), pixels.size(), 3 * features_.width) ==
            nullptr) {
            check(VP8_STATUS_BITSTREAM_ERROR);
        }
        split_planes(pixels.data(), area, planes, area);
    }

private:
    void decode_first_frame(std::int64_t area, std::uint8_t* planes) const {
        const std::unique_ptr<WebPAnimDecoder, void (*)(WebPAnimDecoder*)> frames(
            WebPAnimDecoderNew(&file_, nullptr), WebPAnimDecoderDelete);
        std::uint8_t* rgba = nullptr;
        int time = 0;
        if (!frames || WebPAnimDecoderGetNext(frames.get(), &rgba, &time) == 0)
            return check(VP8_STATUS_BITSTREAM_ERROR);
        for (int plane = 0; plane < 3; ++plane) {
            for (std::int64_t i = 0; i < area; ++i) planes[plane * area + i] = rgba[4 * i + plane];
        }
    }

    void check_whole() const {
        if (state_ != WEBP_DEMUX_DONE) check(VP8_STATUS_NOT_ENOUGH_DATA);
    }

    void check(VP8StatusCode status) const {
        if (status == VP8_STATUS_OK) return;
        throw DataError(origin_, status == VP8_STATUS_NOT_ENOUGH_DATA
                                     ? "the WebP file is cut short"
                                     : "cannot decode the WebP file (its data is damaged)");
    }

    const std::string& origin_;
    WebPData file_;
    WebPBitstreamFeatures features_{};
    WebPDemuxState state_ = WEBP_DEMUX_PARSE_ERROR;
    std::span<const std::uint8_t> exif_;
};

}  // namespace

std::unique_ptr<PictureDecoder> open_webp(std::span<const std::byte> file, const std::string& origin) {
    return std::make_unique<WebpDecoder>(file, origin);
}

}  // namespace feedscope
