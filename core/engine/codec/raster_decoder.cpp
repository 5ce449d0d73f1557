#include "feedscope/codec/raster_decoder.h"

#include <fmt/format.h>

#include <cmath>
#include <limits>

#include "feedscope/base/error.h"

namespace feedscope {
namespace {

template <class Level>
void write_planes(const Raster& raster, Level* planes) {
    // Sixteen bits become eight by their upper byte, as in a PNG.
    const double white = raster.white > 255 ? 65535 : 255;
    const int dropped_bits = raster.white > 255 && sizeof(Level) == 1 ? 8 : 0;
    std::vector<Level> levels(raster.white + 1);
    for (int plane = 0; plane < 3; ++plane) {
        for (std::size_t number = 0; number < levels.size(); ++number) {
            const double share = static_cast<double>(number) / static_cast<double>(raster.white);
            levels[number] =
                static_cast<Level>(raster.palette.empty() ? std::lrint(share * white) >> dropped_bits
                                                          : raster.palette[number][plane]);
        }
        for (std::size_t i = raster.channels < 3 ? 0 : plane; i < raster.numbers.size(); i += raster.channels)
            *planes++ = levels[std::min<std::size_t>(raster.numbers[i], raster.white)];
    }
}

}  // namespace

void RasterDecoder::decode(int /*reduction*/, std::uint8_t* planes) {
    write_planes(raster(), planes);
}

void RasterDecoder::decode_deep(std::uint16_t* planes) {
    write_planes(raster(), planes);
}

bool RasterDecoder::decode_numbers(std::uint8_t* plane) {
    if (raster().channels >= 3) return false;
    for (std::size_t i = 0; i < raster_.numbers.size(); i += raster_.channels) {
        if (raster_.numbers[i] > 255)
            throw DataError(origin_,
                            fmt::format("expected class numbers up to 255, found {}", raster_.numbers[i]));
        *plane++ = static_cast<std::uint8_t>(raster_.numbers[i]);
    }
    return true;
}

void RasterDecoder::set_extent(std::int64_t height, std::int64_t width) {
    if (std::min(height, width) < 1 || std::max(height, width) > std::numeric_limits<std::int32_t>::max())
        refuse(fmt::format("its size is {}×{}", height, width));
    extent_ = {static_cast<std::int32_t>(height), static_cast<std::int32_t>(width)};
}

void RasterDecoder::refuse(std::string_view reason) const {
    throw DataError(origin_, fmt::format("cannot decode the {} file ({})", format_, reason));
}

const Raster& RasterDecoder::raster() {
    if (raster_.numbers.empty()) raster_ = read();
    return raster_;
}

}  // namespace feedscope
