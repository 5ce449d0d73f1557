#pragma once
#include <c10/util/BFloat16.h>
#include <c10/util/Half.h>
#include <fmt/format.h>

#include <cstring>
#include <string>

#include "feedscope/block/shape.h"

// Single elements of a dense array, for the guards' close looks.
namespace feedscope {

// Exact for every dtype, int64 included.
inline long double element_at(Dtype dtype, const std::byte* array, std::int64_t index) {
    const auto load = [&]<class T>(T value) {
        std::memcpy(static_cast<void*>(&value), array + index * sizeof value, sizeof value);
        return value;
    };
    switch (dtype) {
        case Dtype::Float32: return load(float{});
        case Dtype::Float16: return static_cast<float>(load(c10::Half{}));
        case Dtype::Float64: return load(double{});
        case Dtype::BFloat16: return static_cast<float>(load(c10::BFloat16{}));
        case Dtype::Int8: return load(std::int8_t{});
        case Dtype::Int16: return load(std::int16_t{});
        case Dtype::Int32: return load(std::int32_t{});
        case Dtype::Int64: return load(std::int64_t{});
        case Dtype::UInt16: return load(std::uint16_t{});
        case Dtype::UInt32: return load(std::uint32_t{});
        case Dtype::UInt8:
        case Dtype::Bool: break;
    }
    return load(std::uint8_t{});
}

// "[2, 17, 90]"; empty for a scalar.
inline std::string position_in(const Shape& shape, std::int64_t element) {
    std::vector<std::int64_t> indices(shape.rank());
    for (std::size_t axis = shape.rank(); axis-- > 0; element /= shape[axis])
        indices[axis] = element % shape[axis];
    return shape.is_scalar() ? "" : fmt::format("[{}]", fmt::join(indices, ", "));
}

}  // namespace feedscope
