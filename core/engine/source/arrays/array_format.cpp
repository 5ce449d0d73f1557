#include "feedscope/source/arrays/array_format.h"

#include <fmt/format.h>

#include <algorithm>

#include "feedscope/base/error.h"
#include "feedscope/base/units.h"

namespace feedscope {
namespace {

template <std::size_t kSize>
void swap_elements(std::byte* elements, std::int64_t count) {
    for (; count > 0; --count, elements += kSize) std::reverse(elements, elements + kSize);
}

}  // namespace

Shape array_shape(std::vector<std::int64_t> dims, const std::string& origin) {
    if (dims.size() > kLargestArrayRank) {
        throw DataError(
            origin, fmt::format("expected at most {} dimensions, found {}", kLargestArrayRank, dims.size()));
    }
    try {
        return Shape(std::move(dims));
    } catch (const ConfigError& error) {
        throw DataError(origin, error.what());
    }
}

void check_array_bytes(const ArrayType& type, std::int64_t bytes, const std::string& origin) {
    if (bytes == type.bytes()) return;
    throw DataError(
        origin, fmt::format("{}: expected {} for {}, found {}",
                            bytes < type.bytes() ? "the file is cut short" : "there is data after the array",
                            format_counted(type.bytes(), "byte"), type.to_string(), format_count(bytes)));
}

void swap_bytes(std::byte* elements, const ArrayType& type) {
    const std::int64_t count = type.shape.element_count();
    if (size_of(type.dtype) == 2) swap_elements<2>(elements, count);
    if (size_of(type.dtype) == 4) swap_elements<4>(elements, count);
    if (size_of(type.dtype) == 8) swap_elements<8>(elements, count);
}

std::int64_t place_in_c_order(const Shape& shape, std::int64_t nth) {
    std::int64_t place = 0;
    for (const std::int64_t dim : shape.dims()) {
        place = place * dim + nth % dim;
        nth /= dim;
    }
    return place;
}

void copy_in_native_form(const ArrayFormat& format, const std::byte* stored, std::byte* out) {
    const ArrayType& type = format.type;
    if (format.fortran_order) {
        const std::int64_t size = size_of(type.dtype);
        for (std::int64_t nth = 0; nth < type.shape.element_count(); ++nth)
            std::copy_n(stored + nth * size, size, out + place_in_c_order(type.shape, nth) * size);
    } else {
        std::copy_n(stored, type.bytes(), out);
    }
    if (format.big_endian) swap_bytes(out, type);
    if (type.dtype == Dtype::Bool)
        std::transform(out, out + type.bytes(), out,
                       [](std::byte flag) { return std::min(flag, std::byte{1}); });
}

}  // namespace feedscope
