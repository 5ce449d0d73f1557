#include "feedscope/block/npy_writer.h"

#include <fmt/format.h>

#include "feedscope/base/error.h"
#include "feedscope/base/units.h"

namespace feedscope {

std::string npy_header(const ArrayType& type) {
    const std::string_view descr = facts_of(type.dtype).npy;
    if (descr.empty()) throw FileError(fmt::format(".npy cannot hold {}", name_of(type.dtype)));
    std::string dims;
    for (const std::int64_t dim : type.shape.dims()) dims += fmt::format("{},", dim);

    constexpr std::int64_t kPreamble = 10;
    const std::int64_t length = round_up(80 + 20 * std::ssize(type.shape.dims()), 64) - kPreamble;
    std::string header("\x93NUMPY\x01\x00", 8);
    header += {static_cast<char>(length & 0xFF), static_cast<char>(length >> 8)};
    const std::string fields =
        fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({})}}", descr, dims);
    return header + fmt::format("{:<{}}\n", fields, length - 1);
}

std::string npy_bytes(const ArrayType& type, const void* elements) {
    return npy_header(type).append(static_cast<const char*>(elements), type.bytes());
}

}  // namespace feedscope
