#include "feedscope/codec/split_planes.h"

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "feedscope/codec/split_planes.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace feedscope::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

void split(const std::uint8_t* pixels, std::int64_t count, std::uint8_t* red, std::int64_t plane_size) {
    const hn::ScalableTag<std::uint8_t> bytes;
    const auto step = static_cast<std::int64_t>(hn::Lanes(bytes));
    std::uint8_t* green = red + plane_size;
    std::uint8_t* blue = green + plane_size;
    std::int64_t i = 0;
    for (; i + step <= count; i += step) {
        hn::Vec<decltype(bytes)> reds, greens, blues;
        hn::LoadInterleaved3(bytes, pixels + 3 * i, reds, greens, blues);
        hn::StoreU(reds, bytes, red + i);
        hn::StoreU(greens, bytes, green + i);
        hn::StoreU(blues, bytes, blue + i);
    }
    for (; i < count; ++i) {
        red[i] = pixels[3 * i];
        green[i] = pixels[3 * i + 1];
        blue[i] = pixels[3 * i + 2];
    }
}

}  // namespace
}  // namespace feedscope::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace feedscope {

HWY_EXPORT(split);

void split_planes(const std::uint8_t* pixels, std::int64_t count, std::uint8_t* red,
                  std::int64_t plane_size) {
    HWY_DYNAMIC_DISPATCH(split)(pixels, count, red, plane_size);
}

}  // namespace feedscope
#endif
