#pragma once
#include <cmath>
#include <cstdint>
#include <type_traits>

#include "feedscope/augment/pixel_kernel.h"
#include "feedscope/elementwise/arithmetic.h"
#include "feedscope/elementwise/program.h"
#include "feedscope/resample/filter.h"

// The arithmetic of masks, warps, blurs and noise, from operations that IEEE 754 rounds alike everywhere.
// Frozen: every kernel gives exactly these numbers. nvcc compiles this header as C++17.
namespace feedscope::pixel_kernel {

// In place of an index, where a pixel comes from beyond the picture.
inline constexpr std::int32_t kOutside = -1;

// Calls `use` with a value of the type that moves elements of this encoding and can be set to a fill.
template <class Use>
FEEDSCOPE_PER_ELEMENT void with_moved_type(Encoding encoding, const Use& use) {
    if (encoding.bytes == 1) return use(std::uint8_t{});
    if (encoding.bytes == 2) return use(std::uint16_t{});
    if (encoding.kind == Encoding::Kind::Float) return encoding.bytes == 4 ? use(float{}) : use(double{});
    return encoding.bytes == 4 ? use(std::uint32_t{}) : use(std::uint64_t{});
}

template <class Element>
inline constexpr bool kCanBlend = std::is_same_v<Element, std::uint8_t> || std::is_same_v<Element, float>;

template <class Element>
FEEDSCOPE_PER_ELEMENT Element cut_off(float value) {
    if constexpr (std::is_same_v<Element, float>) {
        return arithmetic::with_one_nan(value);
    } else {
        return static_cast<Element>(static_cast<std::int32_t>(arithmetic::clamp(value, 0.0F, 255.0F)));
    }
}

template <class Element>
FEEDSCOPE_PER_ELEMENT Element rounded(float value) {
    return cut_off<Element>(std::is_same_v<Element, float> ? value : value + 0.5F);
}

// The position within `size` that one beyond it shows, by any mode but Constant.
FEEDSCOPE_PER_ELEMENT std::int32_t folded(std::int32_t position, std::int32_t size, Padding::Mode mode) {
    if (mode == Padding::Mode::Edge || size == 1) return arithmetic::clamp(position, 0, size - 1);
    const std::int64_t repeats = mode == Padding::Mode::Symmetric ? 1 : 0;
    const std::int64_t period = 2 * (size - 1 + repeats);
    const std::int64_t phase = (position % period + period) % period;
    return static_cast<std::int32_t>(phase < size ? phase : period - repeats - phase);
}

FEEDSCOPE_PER_ELEMENT std::int32_t nearest_source(const Axis& axis, std::int32_t position,
                                                  Padding::Mode mode) {
    if (!axis.after.covers(position))
        return mode == Padding::Mode::Constant ? kOutside
                                               : folded(axis.after.source_of(position), axis.input, mode);
    position = axis.after.source_of(position);
    if (axis.changes_scale()) position = nearest_position(position, axis.from, axis.to);
    return axis.before.covers(position) ? axis.before.source_of(position) : kOutside;
}

// Between the middle two of four neighbours, as Pillow's warps have it.
FEEDSCOPE_PER_ELEMENT float between(const float (&values)[4], float part, bool is_cubic) {
    if (!is_cubic) return values[1] + (values[2] - values[1]) * part;
    const float before = values[0] - values[1];
    const float after = values[2] - values[3];
    const float bend = (before + before + after) - part * (before + after);
    return values[1] + part * ((values[2] - values[0]) + part * bend);
}

// The four pixels around a point, in reading order. One that lies outside has index 0 and no weight.
struct Corners {
    std::int32_t index[4];
    float weight[4];
};

// Where the pixels of a warped plane come from.
class WarpMap {
public:
    FEEDSCOPE_PER_ELEMENT WarpMap(const Warp& warp, std::int32_t height, std::int32_t width)
        : warp_(warp), height_(height), width_(width) {}

    FEEDSCOPE_PER_ELEMENT std::int32_t nearest(std::int32_t y, std::int32_t x) const {
        return index_of(whole(source(warp_.row, y, x, height_)), whole(source(warp_.column, y, x, width_)));
    }

    FEEDSCOPE_PER_ELEMENT Corners around(std::int32_t y, std::int32_t x) const {
        const float row = source(warp_.row, y, x, height_);
        const float column = source(warp_.column, y, x, width_);
        const std::int32_t top = static_cast<std::int32_t>(row + kMargin) - kMargin;
        const std::int32_t left = static_cast<std::int32_t>(column + kMargin) - kMargin;
        const float down = row - static_cast<float>(top);
        const float across = column - static_cast<float>(left);
        Corners corners{};
        for (int i = 0; i < 4; ++i) {
            const std::int32_t index = index_of(top + i / 2, left + i % 2);
            const float weight = (i / 2 == 1 ? down : 1 - down) * (i % 2 == 1 ? across : 1 - across);
            const auto keep = ~static_cast<std::uint32_t>(index >> 31);  // no branch, so that it vectorises
            corners.index[i] = static_cast<std::int32_t>(index & keep);
            corners.weight[i] = arithmetic::from_bits<float>(arithmetic::bits_of(weight) & keep);
        }
        return corners;
    }

    // By either of Pillow's blends, which repeat the edge, and cut uint8 towards zero.
    template <class Element>
    FEEDSCOPE_PER_ELEMENT Element by_pillow(const Element* plane, std::int32_t y, std::int32_t x,
                                            float fill) const {
        const float row = source(warp_.row, y, x, height_);
        const float column = source(warp_.column, y, x, width_);
        if (row < -0.5F || row >= static_cast<float>(height_) - 0.5F || column < -0.5F ||
            column >= static_cast<float>(width_) - 0.5F)
            return static_cast<Element>(fill);
        const std::int32_t top = static_cast<std::int32_t>(row + kMargin) - kMargin;
        const std::int32_t left = static_cast<std::int32_t>(column + kMargin) - kMargin;
        const bool is_cubic = warp_.blend == Warp::Blend::PillowBicubic;
        float lines[4];
        for (int i = 0; i < 4; ++i) {
            const Element* line =
                plane + std::int64_t{arithmetic::clamp(top + i - 1, 0, height_ - 1)} * width_;
            float values[4];
            for (int j = 0; j < 4; ++j) values[j] = line[arithmetic::clamp(left + j - 1, 0, width_ - 1)];
            lines[i] = between(values, column - static_cast<float>(left), is_cubic);
        }
        return cut_off<Element>(between(lines, row - static_cast<float>(top), is_cubic));
    }

    // A point this far out touches no pixel, so none need be further.
    static constexpr int kMargin = 2;

private:
    FEEDSCOPE_PER_ELEMENT float source(const float* line, std::int32_t y, std::int32_t x,
                                       std::int32_t size) const {
        const float across = static_cast<float>(x) - 0.5F * static_cast<float>(width_ - 1);
        const float down = static_cast<float>(y) - 0.5F * static_cast<float>(height_ - 1);
        return arithmetic::clamp(line[0] * across + (line[1] * down + line[2]), float{-kMargin},
                                 static_cast<float>(size + kMargin));
    }

    // Halves go to the even number.
    FEEDSCOPE_PER_ELEMENT static std::int32_t whole(float value) {
        constexpr float kRounder = 0x1.8p23F;
        return static_cast<std::int32_t>((value + kRounder) - kRounder);
    }

    FEEDSCOPE_PER_ELEMENT std::int32_t index_of(std::uint32_t y, std::uint32_t x) const {
        const auto width = static_cast<std::uint32_t>(width_);
        const std::uint32_t outside = (0U - (x >= width)) | (0U - (y >= static_cast<std::uint32_t>(height_)));
        return static_cast<std::int32_t>((y * width + x) | outside);
    }

    Warp warp_;
    std::int32_t height_;
    std::int32_t width_;
};

// Takes the corners in order. As in torchvision, the edge fades to 0 and then to the fill.
class CornerSum {
public:
    FEEDSCOPE_PER_ELEMENT void add(float weight, float value) {
        sum_ += weight * (weight == 0 ? 0 : value);
        inside_ += weight;
    }
    FEEDSCOPE_PER_ELEMENT float over(float fill) const { return (sum_ - fill) * inside_ + fill; }

private:
    float sum_ = 0;
    float inside_ = 0;
};

// A blurred value is the middle's share, plus that of each pair of neighbours from the nearest on.
FEEDSCOPE_PER_ELEMENT float blur_weight(const Blur& blur, std::int32_t distance) {
    return blur.peak * arithmetic::exp(blur.falloff * static_cast<float>(distance * distance));
}

FEEDSCOPE_PER_ELEMENT std::int32_t mirrored(std::int32_t position, std::int32_t size) {
    return position < 0 ? -position : position < size ? position : (size - 1) - (position - (size - 1));
}

// One to one, with the multipliers of MurmurHash3's finaliser.
FEEDSCOPE_PER_ELEMENT std::uint32_t scrambled(std::uint32_t bits) {
    bits = (bits ^ (bits >> 16)) * 0x85EBCA6BU;
    bits = (bits ^ (bits >> 13)) * 0xC2B2AE35U;
    return bits ^ (bits >> 16);
}

// The middle of one of 2^23 equal parts of 0 to 1.
FEEDSCOPE_PER_ELEMENT float share_from(std::uint32_t bits) {
    return (static_cast<float>(static_cast<std::int32_t>(bits >> 9)) + 0.5F) * 0x1p-23F;
}

// Of mean 0 and deviation 1, by Box and Muller's method. Half a turn gives a sine every value once.
FEEDSCOPE_PER_ELEMENT float normal_at(NoiseKey key, std::uint32_t index) {
    constexpr float kHalfTurn = 3.14159265F;
    constexpr auto kLnOfQuarter = static_cast<float>(-2 / arithmetic::kLog2OfE);
    const std::uint32_t bits = scrambled(scrambled(index + key.words[0]) ^ key.words[1]);
    const float radius = std::sqrt(kLnOfQuarter * arithmetic::log2(share_from(bits)));
    const float angle = (share_from(scrambled(bits + key.words[0])) - 0.5F) * kHalfTurn;
    const float square = angle * angle;
    const float tail = 1.0F / 120 - square * (1.0F / 5040 - square * (1.0F / 362880));
    return radius * angle * (1 - square * (1.0F / 6 - square * tail));
}

// As in torchvision, the noise on uint8 is cut towards zero, and the sum wraps around unless it is clipped.
template <class Element>
FEEDSCOPE_PER_ELEMENT Element with_noise(Element value, const Noise& noise, std::uint32_t index) {
    const float added = noise.mean + normal_at(noise.key, index) * noise.sigma;
    if constexpr (std::is_same_v<Element, float>) {
        const float limit = arithmetic::infinity<float>();
        return arithmetic::with_one_nan(
            arithmetic::clamp(value + added, noise.clips ? 0 : -limit, noise.clips ? 1 : limit));
    } else {
        const std::int32_t sum = value + static_cast<std::int32_t>(added);
        return static_cast<Element>(
            arithmetic::clamp(sum, noise.clips ? 0 : INT32_MIN, noise.clips ? 255 : INT32_MAX));
    }
}

}  // namespace feedscope::pixel_kernel
