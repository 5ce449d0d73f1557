#pragma once
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstring>

#include "feedscope/block/dtype.h"

namespace feedscope {

template <class Element>
Element element_at(const std::byte* row, std::int64_t index) {
    Element element;
    std::memcpy(&element, row + index * sizeof element, sizeof element);
    return element;
}

inline float value_of_float16(std::uint16_t bits) {
    const int exponent = bits >> 10 & 31;
    const auto fraction = static_cast<float>(bits & 1023);
    const float size = exponent == 0    ? std::ldexp(fraction, -24)
                       : exponent != 31 ? std::ldexp(fraction + 1024, exponent - 25)
                       : fraction == 0  ? INFINITY
                                        : NAN;
    return bits >> 15 != 0 ? -size : size;
}

// One element of a dense array. As a long double it is exact for every dtype, int64 included.
template <class Number>
Number value_at(Dtype dtype, const std::byte* row, std::int64_t index) {
    switch (dtype) {
        case Dtype::Float32: return element_at<float>(row, index);
        case Dtype::Float16: return value_of_float16(element_at<std::uint16_t>(row, index));
        case Dtype::Float64: return element_at<double>(row, index);
        case Dtype::BFloat16:
            return std::bit_cast<float>(std::uint32_t{element_at<std::uint16_t>(row, index)} << 16);
        case Dtype::Int8: return element_at<std::int8_t>(row, index);
        case Dtype::Int16: return element_at<std::int16_t>(row, index);
        case Dtype::Int32: return element_at<std::int32_t>(row, index);
        case Dtype::Int64: return static_cast<Number>(element_at<std::int64_t>(row, index));
        case Dtype::UInt16: return element_at<std::uint16_t>(row, index);
        case Dtype::UInt32: return element_at<std::uint32_t>(row, index);
        case Dtype::UInt8:
        case Dtype::Bool: break;
    }
    return element_at<std::uint8_t>(row, index);
}

}  // namespace feedscope
