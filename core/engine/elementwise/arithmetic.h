#pragma once
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "feedscope/resample/axis.h"

// exp and log2 from +, −, × and / alone, so that every CPU and GPU gives the same bits. Frozen.
// They are free of branches and inlined, which lets a loop over them be vectorised.
// nvcc compiles this header as C++17.
#define FEEDSCOPE_PER_ELEMENT FEEDSCOPE_HOST_DEVICE inline __attribute__((always_inline))

namespace feedscope::arithmetic {

template <class Real>
struct Format;

template <>
struct Format<float> {
    using Bits = std::uint32_t;
    static constexpr int kFractionBits = 23;
    static constexpr Bits kBias = 127;
    // Beyond these, exp is 0 or infinite.
    static constexpr float kLeastExponent = -104;
    static constexpr float kGreatestExponent = 89;
    // ln 2 in two parts; whole multiples of the first are exact.
    static constexpr float kLn2High = 0.693359375F;
    static constexpr float kLn2Low = -2.12194440e-4F;
    static constexpr int kExpTerms = 7;
    static constexpr int kLogTerms = 4;
};

template <>
struct Format<double> {
    using Bits = std::uint64_t;
    static constexpr int kFractionBits = 52;
    static constexpr Bits kBias = 1023;
    static constexpr double kLeastExponent = -746;
    static constexpr double kGreatestExponent = 710;
    static constexpr double kLn2High = 6.93147180369123816490e-01;
    static constexpr double kLn2Low = 1.90821492927058770002e-10;
    static constexpr int kExpTerms = 13;
    static constexpr int kLogTerms = 10;
};

inline constexpr double kLog2OfE = 1.44269504088896340736;
inline constexpr double kRootOfHalf = 0.70710678118654752440;

template <class Real>
FEEDSCOPE_PER_ELEMENT typename Format<Real>::Bits bits_of(Real value) {
    typename Format<Real>::Bits bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

template <class Real>
FEEDSCOPE_PER_ELEMENT Real from_bits(typename Format<Real>::Bits bits) {
    Real value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

template <class Real>
FEEDSCOPE_PER_ELEMENT Real infinity() {
    return from_bits<Real>((2 * Format<Real>::kBias + 1) << Format<Real>::kFractionBits);
}

// CPUs and GPUs make NaNs of different bits. This one is a GPU's, and a CPU passes it on unchanged.
template <class Real>
FEEDSCOPE_PER_ELEMENT Real not_a_number() {
    return from_bits<Real>(~typename Format<Real>::Bits{0} >> 1);
}

template <class Number>
FEEDSCOPE_PER_ELEMENT Number with_one_nan(Number value) {
    if constexpr (std::is_floating_point_v<Number>) {
        return value == value ? value : not_a_number<Number>();  // NOLINT(misc-redundant-expression)
    } else {
        return value;
    }
}

// A NaN stays one.
template <class Real>
FEEDSCOPE_PER_ELEMENT Real clamp(Real value, Real low, Real high) {
    const Real raised = value < low ? low : value;
    return raised > high ? high : raised;
}

// 1/n! + r/(n+1)! + ..., where kFactorial is n!.
template <int kTerm, std::int64_t kFactorial, class Real>
FEEDSCOPE_PER_ELEMENT Real exp_series(Real r) {
    constexpr auto kCoefficient = static_cast<Real>(1.0 / kFactorial);
    if constexpr (kTerm == Format<Real>::kExpTerms) {
        return kCoefficient;
    } else {
        return kCoefficient + r * exp_series<kTerm + 1, (kTerm + 1) * kFactorial>(r);
    }
}

// 2/(2n+1) + 2z/(2n+3) + ...
template <int kTerm, class Real>
FEEDSCOPE_PER_ELEMENT Real log_series(Real z) {
    constexpr auto kCoefficient = static_cast<Real>(2.0 / (2 * kTerm + 1));
    if constexpr (kTerm == Format<Real>::kLogTerms) {
        return kCoefficient;
    } else {
        return kCoefficient + z * log_series<kTerm + 1>(z);
    }
}

// As 2^n × e^r, with r within ln 2 / 2 of zero.
template <class Real>
FEEDSCOPE_PER_ELEMENT Real exp(Real value) {
    using F = Format<Real>;
    // Adding this rounds to a whole number, which is then in the low bits.
    constexpr auto kRounder = static_cast<Real>(typename F::Bits{3} << (F::kFractionBits - 1));
    const Real x = clamp(value, F::kLeastExponent, F::kGreatestExponent);
    const Real rounded = x * static_cast<Real>(kLog2OfE) + kRounder;
    const Real n = rounded - kRounder;
    const Real r = (x - n * F::kLn2High) - n * F::kLn2Low;
    const Real near_one = 1 + (r + r * r * exp_series<2, 2>(r));
    // 2^n may be out of range where the result is not, so it is applied in halves.
    const auto biased = bits_of(rounded) - bits_of(kRounder) + 2 * F::kBias;
    const auto half = biased >> 1;
    return near_one * from_bits<Real>(half << F::kFractionBits) *
           from_bits<Real>((biased - half) << F::kFractionBits);
}

// As n + log2(1 + f), with 1 + f from √½ to √2, and ln(1 + f) = 2 atanh(f / (2 + f)).
template <class Real>
FEEDSCOPE_PER_ELEMENT Real log2(Real value) {
    using F = Format<Real>;
    constexpr auto kUnit = typename F::Bits{1} << F::kFractionBits;
    constexpr auto kWhole = static_cast<Real>(kUnit);  // from here up, the low bits count ones
    const bool is_denormal = value < from_bits<Real>(kUnit);
    const Real normal = value * (is_denormal ? kWhole : Real{1});
    const auto least = bits_of(static_cast<Real>(kRootOfHalf));
    const auto shifted = bits_of(normal) + (bits_of(Real{1}) - least);
    const Real n = from_bits<Real>(bits_of(kWhole) | shifted >> F::kFractionBits) -
                   (is_denormal ? kWhole + F::kBias + F::kFractionBits : kWhole + F::kBias);
    const Real f = from_bits<Real>((shifted & (kUnit - 1)) + least) - 1;
    const Real s = f / (2 + f);
    const Real z = s * s;
    const Real half_square = f * f * Real{0.5};
    const Real ln = f - (half_square - s * (half_square + z * log_series<1>(z)));
    const Real finite = n + ln * static_cast<Real>(kLog2OfE);
    const Real of_positive = value < infinity<Real>() ? finite : value;
    const Real of_others = value == 0 ? -infinity<Real>() : not_a_number<Real>();
    return value > 0 ? of_positive : of_others;
}

FEEDSCOPE_PER_ELEMENT float from_float16(std::uint16_t bits) {
    const std::uint32_t sign = (bits & 0x8000U) << 16;
    const std::uint32_t size = (bits & 0x7FFFU) << 13;
    // The product moves the exponent to float32's bias, and makes denormals normal.
    const std::uint32_t finite = bits_of(from_bits<float>(size) * 0x1p112F);
    return from_bits<float>(sign | (size < 0x0F800000U ? finite : size | 0x7F800000U));
}

}  // namespace feedscope::arithmetic
