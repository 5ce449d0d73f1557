#pragma once
#include <array>
#include <string_view>
#include <vector>

#include "feedscope/codec/picture_decoder.h"

namespace feedscope {

// A picture's numbers as its file has them.
struct Raster {
    int channels = 1;  // grey or RGB; any after those are alpha
    std::int64_t white = 255;
    std::vector<std::uint16_t> numbers;                // interleaved
    std::vector<std::array<std::uint8_t, 3>> palette;  // if there is one, it has 256 colours
};

// The base of the formats that are too rare in training to be worth a faster way to planes.
class RasterDecoder : public PictureDecoder {
public:
    Extent extent() const noexcept final { return extent_; }
    void decode(int reduction, std::uint8_t* planes) final;
    void decode_deep(std::uint16_t* planes) final;
    bool decode_numbers(std::uint8_t* plane) final;

protected:
    RasterDecoder(std::string_view format, const std::string& origin) : format_(format), origin_(origin) {}

    void set_extent(std::int64_t height, std::int64_t width);
    std::int64_t area() const noexcept { return std::int64_t{extent_.height} * extent_.width; }
    [[noreturn]] void refuse(std::string_view reason) const;

private:
    virtual Raster read() = 0;
    const Raster& raster();

    std::string_view format_;
    const std::string& origin_;
    Extent extent_;
    Raster raster_;
};

}  // namespace feedscope
