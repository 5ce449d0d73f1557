#include "feedscope/augment/pass_reach.h"

#include <algorithm>
#include <cstring>

#include "feedscope/resample/reach.h"

namespace feedscope {
namespace {

bool follows_its_axes(const Pass& pass) {
    return pass.program == nullptr &&
           (pass.pixel_kernel == PixelKernel::None ||
            (pass.pixel_kernel == PixelKernel::Nearest && pass.padding.mode == Padding::Mode::Constant));
}

Stretch nearest_reach_of(const Axis& axis) {
    const Stretch shown = sources_of(axis.after, {0, axis.after.size});
    if (shown.count == 0 || !axis.changes_scale()) return sources_of(axis.before, shown);
    const std::int32_t first = nearest_position(shown.first, axis.from, axis.to);
    const std::int32_t last = nearest_position(shown.first + shown.count - 1, axis.from, axis.to);
    return sources_of(axis.before, {first, last - first + 1});
}

Window copied_part(const Pass& pass) {
    const Window reach = reach_of(pass);
    return {reach.top, reach.left, {std::max(reach.size.height, 1), std::max(reach.size.width, 1)}};
}

// The input becomes `kept` of what it was. Whatever showed the rest had no weight, and is now padding.
void narrow_axis(Axis& axis, bool resamples, Stretch kept) {
    axis.input = kept.count;
    if (!resamples) axis.before = IndexMap::identity(kept.count);
    IndexMap& map = resamples ? axis.before : axis.after;
    map.origin -= kept.first;
    const std::int32_t lowest = map.step > 0 ? -map.origin : map.origin - (kept.count - 1);
    map.begin = std::clamp(lowest, map.begin, map.end);
    map.end = std::clamp(lowest + kept.count, map.begin, map.end);
}

std::int64_t element_bytes(const Pass& pass) {
    return pass.pixel_kernel == PixelKernel::Nearest ? pass.encoding.bytes : pass.float_input ? 4 : 1;
}

}  // namespace

Window reach_of(const Pass& pass) {
    if (!follows_its_axes(pass)) return {.size = {pass.rows.input, pass.columns.input}};
    const auto reach = [&](const Axis& axis) {
        return pass.pixel_kernel == PixelKernel::Nearest ? nearest_reach_of(axis) : reach_of(axis);
    };
    const Stretch rows = reach(pass.rows);
    const Stretch columns = reach(pass.columns);
    return {rows.first, columns.first, {rows.count, columns.count}};
}

std::int64_t narrowed_bytes(const Pass& pass) {
    if (!follows_its_axes(pass)) return pass.input_bytes();
    const Extent size = copied_part(pass).size;
    return element_bytes(pass) * pass.channels * size.height * size.width;
}

std::int64_t narrow(Pass& pass, const std::byte* input, std::byte* to) {
    const Window part = copied_part(pass);
    if (part.size == Extent{pass.rows.input, pass.columns.input}) {
        std::memcpy(to, input, pass.input_bytes());
        return pass.input_bytes();
    }
    const std::int64_t element = element_bytes(pass);
    for (std::int64_t plane = 0; plane < pass.channels; ++plane) {
        for (std::int64_t y = part.top; y < part.top + part.size.height; ++y) {
            const std::int64_t first = (plane * pass.rows.input + y) * pass.columns.input + part.left;
            to = std::copy_n(input + first * element, part.size.width * element, to);
        }
    }
    narrow_axis(pass.rows, pass.resamples, {part.top, part.size.height});
    narrow_axis(pass.columns, pass.resamples, {part.left, part.size.width});
    return pass.input_bytes();
}

}  // namespace feedscope
