#pragma once
#include <cstddef>
#include <cstdint>
#include <string>

#include "feedscope/block/shape.h"

namespace feedscope {

inline constexpr std::size_t kLargestArrayRank = 32;

// What a file's header says of an array's elements.
struct ArrayFormat {
    ArrayType type;
    bool big_endian = false;
    bool fortran_order = false;
    std::int64_t header_bytes = 0;  // before the elements
};

// Throws DataError, naming `origin`, for too many dimensions or elements.
Shape array_shape(std::vector<std::int64_t> dims, const std::string& origin);

// Throws DataError, naming `origin`, unless that many bytes are exactly the array.
void check_array_bytes(const ArrayType& type, std::int64_t bytes, const std::string& origin);

// From one byte order to the other.
void swap_bytes(std::byte* elements, const ArrayType& type);

// The place in C order of the element that comes nth in Fortran order.
std::int64_t place_in_c_order(const Shape& shape, std::int64_t nth);

// A whole array, into native byte order and C layout, with each bool 0 or 1.
void copy_in_native_form(const ArrayFormat& format, const std::byte* stored, std::byte* out);

}  // namespace feedscope
