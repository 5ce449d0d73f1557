#pragma once
#include <cstdint>

#include "feedscope/augment/pass.h"
#include "feedscope/elementwise/arithmetic.h"

// A packing pass, one pixel at a time, as a GPU thread does it. nvcc compiles this header as C++17.
namespace feedscope {

// Both round to the nearest, and a tie to the even one. Every NaN becomes the same one.
inline constexpr std::uint16_t kFloat16Nan = 0x7E00;
inline constexpr std::uint16_t kBFloat16Nan = 0x7FC0;

FEEDSCOPE_PER_ELEMENT std::uint16_t to_bfloat16(float value) {
    const std::uint32_t bits = arithmetic::bits_of(value);
    if ((bits & 0x7FFFFFFFU) > 0x7F800000U) return kBFloat16Nan;
    return static_cast<std::uint16_t>((bits + 0x7FFFU + (bits >> 16 & 1U)) >> 16);
}

FEEDSCOPE_PER_ELEMENT std::uint16_t to_float16(float value) {
    constexpr std::uint32_t kRebias = (127U - 15U) << 23;
    constexpr std::uint32_t kSmallestNormal = kRebias + (1U << 23);
    constexpr std::uint32_t kInfinity = 0x7C00;
    const std::uint32_t sign = arithmetic::bits_of(value) >> 16 & 0x8000U;
    const std::uint32_t size = arithmetic::bits_of(value) & 0x7FFFFFFFU;
    if (size > 0x7F800000U) return kFloat16Nan;
    // Beside 0.5, float32's last place is that of float16's denormals, so the sum does the rounding.
    const std::uint32_t rounded =
        size < kSmallestNormal
            ? arithmetic::bits_of(arithmetic::from_bits<float>(size) + 0.5F) - arithmetic::bits_of(0.5F)
            : (size - kRebias + 0xFFFU + (size >> 13 & 1U)) >> 13;
    return static_cast<std::uint16_t>(sign | (rounded < kInfinity ? rounded : kInfinity));
}

FEEDSCOPE_PER_ELEMENT void store_packed(Packing::Element element, float value, std::byte* output,
                                        std::int64_t at) {
    switch (element) {
        case Packing::Element::UInt8:
            reinterpret_cast<std::uint8_t*>(output)[at] = static_cast<std::uint8_t>(value);
            break;
        case Packing::Element::Float32: reinterpret_cast<float*>(output)[at] = value; break;
        case Packing::Element::Float16:
            reinterpret_cast<std::uint16_t*>(output)[at] = to_float16(value);
            break;
        case Packing::Element::BFloat16: reinterpret_cast<std::uint16_t*>(output)[at] = to_bfloat16(value);
    }
}

// Writes every channel of the pixels `first`, `first + stride` and so on.
FEEDSCOPE_HOST_DEVICE inline void run_packing_share(const PassRow& row, std::uint32_t first,
                                                    std::uint32_t stride) {
    const Pass& pass = row.pass;
    const std::int64_t area = std::int64_t{pass.rows.input} * pass.columns.input;
    for (std::int64_t pixel = first; pixel < area; pixel += stride) {
        for (std::int32_t channel = 0; channel < pass.channels; ++channel) {
            const std::int64_t planar = channel * area + pixel;
            const float value =
                pass.float_input
                    ? reinterpret_cast<const float*>(row.input)[planar]
                    : static_cast<float>(reinterpret_cast<const std::uint8_t*>(row.input)[planar]);
            store_packed(pass.packing.element, pass.normalizes ? pass.levels_of(channel)(value) : value,
                         row.output, pass.packing.interleaves ? pixel * pass.channels + channel : planar);
        }
    }
}

}  // namespace feedscope
