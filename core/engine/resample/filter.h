#pragma once
#include <cstdint>

#include "feedscope/resample/axis.h"

// Loops over taps are short, so on a GPU unrolling them costs more than it saves.
#ifdef __CUDA_ARCH__
#define FEEDSCOPE_KEEP_ROLLED _Pragma("unroll 1")
#else
#define FEEDSCOPE_KEEP_ROLLED
#endif

// The arithmetic of antialiased bilinear resampling. Frozen: every kernel gives exactly these numbers.
// A plane is resampled down its columns first, rounded to its element type, then along its rows.
namespace feedscope {

inline constexpr int kWeightBits = 14;
inline constexpr std::int32_t kWeightSum = 1 << kWeightBits;

// Up to this size on either side of a resample, nothing below overflows.
inline constexpr std::int32_t kLargestResampledSide = 1 << 20;

// The weights that make resampled position j from positions first() to end() of `count` others.
// Position i weighs max(0, 2·max(from, to) − |(2i+1)·to − (2j+1)·from|). The running total of those is
// scaled and rounded, rather than each one, so that the weights add up to exactly kWeightSum.
class Taps {
public:
    FEEDSCOPE_HOST_DEVICE Taps(std::int32_t j, std::int32_t from, std::int32_t to, std::int32_t count)
        : reach_(2 * (from > to ? from : to)), stride_(2 * to) {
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
        return reach_ - (distance < 0 ? -distance : distance);
    }

    std::int32_t reach_;
    std::int32_t stride_;
    std::int32_t first_;
    std::int32_t end_;
    std::int32_t distance_;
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
        return static_cast<std::uint8_t>(sum_ >> kWeightBits);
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
