#pragma once
#include <cstdint>
#include <type_traits>

#include "feedscope/augment/pixel_kernel.h"
#include "feedscope/elementwise/arithmetic.h"

// What a colour change makes of one pixel, in the units of its Element. Frozen: every kernel gives exactly
// these numbers. uint8 is cut to a whole number after each change, and the next one magnifies a level of
// difference, so each rounding falls where torchvision's does. nvcc compiles this header as C++17.
namespace feedscope::colour {

// A picture of one channel has its value in all three.
struct Rgb {
    float red;
    float green;
    float blue;
};

template <class Element>
inline constexpr bool kIsBytes = std::is_same_v<Element, std::uint8_t>;
template <class Element>
inline constexpr float kWhite = kIsBytes<Element> ? 255 : 1;

// The product is exact, as in a fused multiply-add, which not every CPU has.
FEEDSCOPE_PER_ELEMENT float multiply_add(float a, float b, float c) {
    return static_cast<float>(static_cast<double>(a) * b + c);
}

template <class Element>
FEEDSCOPE_PER_ELEMENT float cut(float value) {
    if constexpr (kIsBytes<Element>) {
        return static_cast<float>(static_cast<std::int32_t>(value));
    } else {
        return value;
    }
}

template <class Element>
FEEDSCOPE_PER_ELEMENT float in_range(float value) {
    return cut<Element>(arithmetic::clamp(value, 0.0F, kWhite<Element>));
}

template <class Element>
FEEDSCOPE_PER_ELEMENT float grey_of(Rgb pixel) {
    return cut<Element>(
        multiply_add(pixel.blue, 0.114F, multiply_add(pixel.green, 0.587F, pixel.red * 0.2989F)));
}

FEEDSCOPE_HOST_DEVICE inline float mean_grey(const double* sums, std::int64_t pixels) {
    double total = 0;
    for (int i = 0; i < Colour::kGreySums; ++i) total += sums[i];
    return static_cast<float>(total / static_cast<double>(pixels));
}

template <class Element>
FEEDSCOPE_PER_ELEMENT Rgb brightened(Rgb pixel, float factor) {
    return {in_range<Element>(pixel.red * factor), in_range<Element>(pixel.green * factor),
            in_range<Element>(pixel.blue * factor)};
}

template <class Element>
FEEDSCOPE_PER_ELEMENT Rgb blended(Rgb pixel, float grey, ColourChange change) {
    return {in_range<Element>(multiply_add(grey, change.rest, pixel.red * change.factor)),
            in_range<Element>(multiply_add(grey, change.rest, pixel.green * change.factor)),
            in_range<Element>(multiply_add(grey, change.rest, pixel.blue * change.factor))};
}

struct Hsv {
    float hue;  // in turns, from 0 to 1
    float saturation;
    float value;
};

// GCC weaves related conditionals into branches, and then cannot vectorise them.
FEEDSCOPE_PER_ELEMENT float either(bool condition, float if_true, float if_false) {
    const std::uint32_t mask = 0U - condition;
    return arithmetic::from_bits<float>((arithmetic::bits_of(if_true) & mask) |
                                        (arithmetic::bits_of(if_false) & ~mask));
}

FEEDSCOPE_PER_ELEMENT float within(float value, float low, float high) {
    return either(value < low, low, either(value > high, high, value));
}

// From −1 to 2 turns.
FEEDSCOPE_PER_ELEMENT float wrapped(float turns) {
    return turns + (either(turns < 0, 1, 0) - either(turns >= 1, 1, 0));
}

FEEDSCOPE_PER_ELEMENT Hsv to_hsv(Rgb pixel) {
    const float upper = either(pixel.red > pixel.green, pixel.red, pixel.green);
    const float lower = either(pixel.red > pixel.green, pixel.green, pixel.red);
    const float most = either(upper > pixel.blue, upper, pixel.blue);
    const float range = most - either(lower > pixel.blue, pixel.blue, lower);
    const bool is_red = most == pixel.red;
    const bool is_green = most == pixel.green;
    const float next = either(is_red, pixel.green, either(is_green, pixel.blue, pixel.red));
    const float last = either(is_red, pixel.blue, either(is_green, pixel.red, pixel.green));
    const float start = either(is_red, 0, either(is_green, 2, 4));
    const float divisor = either(range == 0, 1, range);
    const float sixths = ((most - last) / divisor + start) - (most - next) / divisor;
    // Beside a negative channel the greatest may be 0, and an infinite saturation would end in a NaN.
    constexpr float kFinite = 1e30F;
    const float saturation = within(range / either(range == 0, 1, most), -kFinite, kFinite);
    return {wrapped(sixths * (1.0F / 6) + 1), saturation, most};
}

FEEDSCOPE_PER_ELEMENT Rgb to_rgb(Hsv pixel) {
    constexpr float kRounder = 0x1p23F;
    const float sixths = pixel.hue * 6;
    const float nearest = (sixths + kRounder) - kRounder;
    const float whole = nearest - either(nearest > sixths, 1, 0);
    const float part = pixel.saturation * (sixths - whole);
    const float sector = either(whole == 6, 0, whole);
    const float high = pixel.value;
    const float low = within((1 - pixel.saturation) * high, 0, 1);
    const float falling = within((1 - part) * high, 0, 1);
    const float rising = within((part + (1 - pixel.saturation)) * high, 0, 1);
    return {either(sector < 2, either(sector == 0, high, falling),
                   either(sector < 4, low, either(sector == 4, rising, high))),
            either(sector < 3, either(sector == 0, rising, high), either(sector == 3, falling, low)),
            either(sector < 3, either(sector == 2, rising, low), either(sector == 5, falling, high))};
}

template <class Element>
FEEDSCOPE_PER_ELEMENT Rgb with_hue_shifted(Rgb pixel, float turns) {
    constexpr float kToUnit = 1 / kWhite<Element>;
    Hsv hsv = to_hsv({pixel.red * kToUnit, pixel.green * kToUnit, pixel.blue * kToUnit});
    hsv.hue = wrapped(hsv.hue + turns);
    const Rgb shifted = to_rgb(hsv);
    if constexpr (kIsBytes<Element>) {
        constexpr float kToLevels = 255.999F;
        return {cut<Element>(shifted.red * kToLevels), cut<Element>(shifted.green * kToLevels),
                cut<Element>(shifted.blue * kToLevels)};
    } else {
        // The comparisons above can lose a NaN, which the finite guard must still get to see.
        const float zero_or_nan = pixel.red * 0 + pixel.green * 0 + pixel.blue * 0;
        return {shifted.red + zero_or_nan, shifted.green + zero_or_nan, shifted.blue + zero_or_nan};
    }
}

template <class Element, ColourChange::Kind kKind>
FEEDSCOPE_PER_ELEMENT float toned(float value, float factor) {
    if constexpr (kKind == ColourChange::Kind::Solarize) {
        return either(value >= factor, kWhite<Element> - value, value);
    } else if constexpr (kKind == ColourChange::Kind::Lift) {
        return either(value < kWhite<Element> / 2, in_range<Element>(value + factor), value);
    } else {
        const float most = (kIsBytes<Element> ? 256 : 1) - factor;
        const float steps = either(value > 0, within(value, 0, most), 0) / factor;
        const bool is_at_least_zero = value >= 0;  // a NaN is neither this nor below
        return either(is_at_least_zero || value < 0,
                      static_cast<float>(static_cast<std::int32_t>(steps)) * factor, value);
    }
}

// `mean` is the picture's mean grey, which only Contrast reads.
template <class Element, ColourChange::Kind kKind>
FEEDSCOPE_PER_ELEMENT Rgb changed(Rgb pixel, ColourChange change, [[maybe_unused]] float mean) {
    using Kind = ColourChange::Kind;
    if constexpr (kKind == Kind::Brightness) {
        return brightened<Element>(pixel, change.factor);
    } else if constexpr (kKind == Kind::Contrast) {
        return blended<Element>(pixel, mean, change);
    } else if constexpr (kKind == Kind::Saturation) {
        return blended<Element>(pixel, grey_of<Element>(pixel), change);
    } else if constexpr (kKind == Kind::Hue) {
        return with_hue_shifted<Element>(pixel, change.factor);
    } else if constexpr (kKind > Kind::Grey) {
        return {toned<Element, kKind>(pixel.red, change.factor),
                toned<Element, kKind>(pixel.green, change.factor),
                toned<Element, kKind>(pixel.blue, change.factor)};
    } else {
        const float grey = grey_of<Element>(pixel);
        return {grey, grey, grey};
    }
}

template <class Element>
FEEDSCOPE_HOST_DEVICE Rgb changed(Rgb pixel, ColourChange change, float mean) {
    using Kind = ColourChange::Kind;
    switch (change.kind) {
        case Kind::Brightness: return changed<Element, Kind::Brightness>(pixel, change, mean);
        case Kind::Contrast: return changed<Element, Kind::Contrast>(pixel, change, mean);
        case Kind::Saturation: return changed<Element, Kind::Saturation>(pixel, change, mean);
        case Kind::Hue: return changed<Element, Kind::Hue>(pixel, change, mean);
        case Kind::Solarize: return changed<Element, Kind::Solarize>(pixel, change, mean);
        case Kind::Lift: return changed<Element, Kind::Lift>(pixel, change, mean);
        case Kind::Posterize: return changed<Element, Kind::Posterize>(pixel, change, mean);
        case Kind::Grey: break;
    }
    return changed<Element, Kind::Grey>(pixel, change, mean);
}

template <class Element>
FEEDSCOPE_PER_ELEMENT Element stored(float value) {
    return arithmetic::with_one_nan(static_cast<Element>(value));
}

}  // namespace feedscope::colour
