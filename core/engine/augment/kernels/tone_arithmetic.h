#pragma once
#include "feedscope/augment/kernels/colour_arithmetic.h"

// Sharpening, and the tables of equalize and autocontrast. Frozen: every kernel gives exactly these numbers.
// nvcc compiles this header as C++17.
namespace feedscope::tone {

inline constexpr int kLevels = 256;

// Of a pixel that has all eight neighbours. The smoothed picture gives each 1/13, and the pixel the rest.
template <class Element>
FEEDSCOPE_PER_ELEMENT Element sharpened(const Element* at, std::int64_t width, Sharpness sharpness) {
    const auto value = static_cast<float>(at[0]);
    const auto neighbours = (at[-width - 1] + at[-width] + at[-width + 1]) + (at[-1] + at[1]) +
                            (at[width - 1] + at[width] + at[width + 1]);
    const float smooth = colour::cut<Element>((static_cast<float>(neighbours) + 5 * value) * (1.0F / 13) +
                                              (colour::kIsBytes<Element> ? 0.5F : 0));
    return colour::stored<Element>(colour::in_range<Element>(value + (smooth - value) * sharpness.smoothing));
}

// Any pixel of a plane. The outermost are only kept in range.
template <class Element>
FEEDSCOPE_PER_ELEMENT Element sharpened(const Element* plane, std::int32_t height, std::int32_t width,
                                        std::int32_t y, std::int32_t x, Sharpness sharpness) {
    const Element* at = plane + std::int64_t{y} * width + x;
    if (y > 0 && y < height - 1 && x > 0 && x < width - 1) return sharpened(at, width, sharpness);
    return height > 2 && width > 2 ? colour::stored<Element>(colour::in_range<Element>(*at)) : *at;
}

// `counts` is a plane's histogram.
FEEDSCOPE_HOST_DEVICE inline void make_table(const std::uint32_t* counts, HistogramUse use,
                                             std::uint8_t* table) {
    int darkest = 0;
    int lightest = kLevels - 1;
    while (counts[darkest] == 0) ++darkest;
    while (counts[lightest] == 0) --lightest;
    std::uint32_t darker = 0;
    for (int level = 0; level < lightest; ++level) darker += counts[level];
    const std::uint32_t step = darker / (kLevels - 1);
    const float range = static_cast<float>(lightest - darkest) * (1.0F / (kLevels - 1));
    std::uint32_t below = 0;
    for (int level = 0; level < kLevels; below += counts[level++]) {
        auto value = static_cast<float>(level);
        if (use == HistogramUse::Equalize && step > 0) {
            const std::uint32_t steps = (below + step / 2) / step;
            value = static_cast<float>(steps);
        }
        if (use == HistogramUse::Autocontrast && range > 0)
            value = static_cast<float>(level - darkest) / range;
        table[level] = static_cast<std::uint8_t>(colour::in_range<std::uint8_t>(value));
    }
}

}  // namespace feedscope::tone
