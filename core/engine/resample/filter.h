#pragma once
#include <cstdint>

#include "feedscope/resample/axis.h"

// Loops over taps are short, so on a GPU unrolling them costs more than it saves.
#ifdef __CUDA_ARCH__
#define FEEDSCOPE_KEEP_ROLLED _Pragma("unroll 1")
#else
#define FEEDSCOPE_KEEP_ROLLED
#endif

// The arithmetic of resampling. Frozen: every kernel gives exactly these numbers.
// A plane is resampled down its columns first, rounded to its element type, then along its rows.
namespace feedscope {

inline constexpr int kWeightBits = 14;
inline constexpr std::int32_t kWeightSum = 1 << kWeightBits;

// Up to this size on either side of a resample, nothing below overflows.
inline constexpr std::int32_t kLargestResampledSide = 1 << 20;

// Which of `from` positions is taken for one of `to`. As in torch, it is worked out in float32.
FEEDSCOPE_HOST_DEVICE inline std::int32_t nearest_position(std::int32_t position, std::int32_t from,
                                                           std::int32_t to, Filter filter = Filter::Nearest) {
    const float scale = static_cast<float>(from) / static_cast<float>(to);
    const auto source = static_cast<std::int32_t>(
        (static_cast<float>(position) + (filter == Filter::NearestExact ? 0.5F : 0)) * scale);
    return source < from ? source : from - 1;
}

// The weights that make resampled position j from positions first() to end() of `count` others.
// Position i lies |(2i+1)·to − (2j+1)·from| away, where 2·max(from, to) is one unit of the filter. The
// running total of the filter's heights is scaled and rounded, rather than each one, so that the weights add
// up to exactly kWeightSum.
class Taps {
public:
    FEEDSCOPE_HOST_DEVICE Taps(std::int32_t j, std::int32_t from, std::int32_t to, std::int32_t count,
                               Filter filter = Filter::Bilinear)
        : reach_((filter == Filter::Bicubic ? 4 : 2) * (from > to ? from : to)),
          stride_(2 * to),
          is_cubic_(filter == Filter::Bicubic) {
        if (filter >= Filter::Nearest) {
            first_ = nearest_position(j, from, to, filter);
            end_ = first_ + 1;
            unit_ = (std::int64_t{kWeightSum} << kFractionBits) / reach_;
            return;
        }
        const std::int64_t centre = (2 * std::int64_t{j} + 1) * from;
        const std::int64_t left = centre - reach_ + to;
        first_ = left > 0 ? static_cast<std::int32_t>(left / stride_) : 0;
        distance_ = static_cast<std::int32_t>((2 * std::int64_t{first_} + 1) * to - centre);

        std::int64_t total = 0;
        end_ = first_;
        FEEDSCOPE_KEEP_ROLLED
        for (std::int32_t distance = distance_; distance < reach_ && end_ < count; distance += stride_) {
            total += height_at(distance);
            ++end_;
        }
        unit_ = total > 0 ? (std::int64_t{kWeightSum} << kFractionBits) / total : 0;
    }

    // Of a position of `after`'s source.
    FEEDSCOPE_HOST_DEVICE Taps(const Axis& axis, std::int32_t j)
        : Taps(j, axis.from, axis.to, axis.before.size, axis.filter) {}

    FEEDSCOPE_HOST_DEVICE std::int32_t first() const { return first_; }
    FEEDSCOPE_HOST_DEVICE std::int32_t end() const { return end_; }

    // The weight of first(), then of each position after it.
    FEEDSCOPE_HOST_DEVICE std::int32_t next_weight() {
        const std::int64_t given = running_ >> kFractionBits;
        running_ += height_at(distance_) * unit_;
        distance_ += stride_;
        return static_cast<std::int32_t>((running_ >> kFractionBits) - given);
    }

private:
    static constexpr int kFractionBits = 48;

    FEEDSCOPE_HOST_DEVICE std::int32_t height_at(std::int32_t distance) const {
        const std::int32_t size = distance < 0 ? -distance : distance;
        if (!is_cubic_) return reach_ - size;
        // Keys's cubic with a = −0.5, doubled, in fixed point.
        constexpr std::int64_t kOne = 1 << 18;
        const std::int64_t t = size * (2 * kOne) / reach_;
        const std::int64_t cubed = t < kOne ? (3 * t - 5 * kOne) * t * t + 2 * kOne * kOne * kOne
                                            : (kOne - t) * (t - 2 * kOne) * (t - 2 * kOne);
        return static_cast<std::int32_t>(cubed / (kOne * kOne));
    }

    std::int32_t reach_;
    std::int32_t stride_;
    bool is_cubic_;
    std::int32_t first_;
    std::int32_t end_;
    std::int32_t distance_ = 0;
    std::int64_t unit_;
    std::int64_t running_ = std::int64_t{1} << (kFractionBits - 1);
};

template <class Element>
class WeightedSum;

template <>
class WeightedSum<std::uint8_t> {
public:
    FEEDSCOPE_HOST_DEVICE void add(std::int32_t weight, std::uint8_t value) { sum_ += weight * value; }
    FEEDSCOPE_HOST_DEVICE std::uint8_t result() const {
        // A cubic overshoots.
        const std::int32_t level = sum_ >> kWeightBits;
        return static_cast<std::uint8_t>(level < 0 ? 0 : level > 255 ? 255 : level);
    }

private:
    std::int32_t sum_ = kWeightSum / 2;
};

// The order of the calls matters, and multiply-adds must not be fused.
template <>
class WeightedSum<float> {
public:
    FEEDSCOPE_HOST_DEVICE void add(std::int32_t weight, float value) {
        sum_ += static_cast<float>(weight) * (1.0F / kWeightSum) * value;
    }
    FEEDSCOPE_HOST_DEVICE float result() const { return sum_; }

private:
    float sum_ = 0;
};

}  // namespace feedscope
