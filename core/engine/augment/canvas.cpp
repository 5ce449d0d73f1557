#include "feedscope/augment/canvas.h"

#include <fmt/format.h>

#include <algorithm>

#include "feedscope/base/error.h"
#include "feedscope/resample/filter.h"

namespace feedscope {

Encoding encoding_of(Dtype dtype) noexcept {
    const auto bytes = static_cast<std::uint8_t>(size_of(dtype));
    if (dtype == Dtype::BFloat16) return {Encoding::Kind::BrainFloat, bytes};
    if (is_floating(dtype)) return {Encoding::Kind::Float, bytes};
    const bool is_signed =
        dtype == Dtype::Int8 || dtype == Dtype::Int16 || dtype == Dtype::Int32 || dtype == Dtype::Int64;
    return {is_signed ? Encoding::Kind::Signed : Encoding::Kind::Unsigned, bytes};
}

void Canvas::crop_or_pad(Window anywhere, Padding padding) {
    const bool is_constant = padding.mode == Padding::Mode::Constant;
    if (is_constant &&
        (planes_.is_mask || std::ranges::all_of(padding.fill.values, [](float value) { return value == 0; })))
        return crop_or_pad(anywhere);
    on_pad(anywhere, padding);
    planes_.size = anywhere.size;
}

void Canvas::resize(Extent size, Filter filter, bool goes_across_first) {
    constexpr std::int64_t kMostPixels = std::int64_t{1} << 30;
    const Extent from = planes_.size;
    if (std::max({from.height, from.width, size.height, size.width}) > kLargestResampledSide ||
        std::int64_t{size.height} * size.width > kMostPixels) {
        throw ConfigError(fmt::format("cannot resize {}×{} to {}×{}: the limits are {} a side and {} pixels",
                                      from.height, from.width, size.height, size.width,
                                      format_count(kLargestResampledSide), format_count(kMostPixels)));
    }
    if (planes_.is_mask) filter = Filter::Nearest;
    if (goes_across_first && !planes_.is_mask && planes_.dtype == Dtype::UInt8) {
        on_resize({from.height, size.width}, filter);
        planes_.size.width = size.width;
    }
    on_resize(size, filter);
    planes_.size = size;
}

void Canvas::warp(Warp warp) {
    check_can_pad();
    if (planes_.is_mask) {
        warp.blend = Warp::Blend::None;
        warp.fill = kPaddingOfMasks.fill;
    }
    on_warp(warp);
}

void Canvas::check_can_pad() const {
    if (!planes_.is_mask) return;
    const Dtype dtype = planes_.dtype;
    if (dtype == Dtype::Bool || dtype == Dtype::Int8 || dtype == Dtype::Float16 || dtype == Dtype::BFloat16) {
        throw ConfigError(fmt::format("cannot pad a mask of {} with {}; save it as uint8 or a wider integer",
                                      name_of(dtype), kMaskPadding));
    }
}

}  // namespace feedscope
