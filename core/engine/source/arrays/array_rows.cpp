#include "feedscope/source/arrays/array_rows.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "feedscope/base/bytes.h"
#include "feedscope/base/error.h"
#include "feedscope/source/files/downloads.h"
#include "feedscope/source/row_reader.h"

namespace feedscope {
namespace {

constexpr std::int64_t kLargestCopy = 4 * kGiB;
// From here on, a read of rows in Fortran order shares its system calls well enough.
constexpr std::int64_t kManyRows = 64;

ArrayFormat checked_format(const StoredArray& array) {
    ArrayFormat format = array.format;
    const ArrayType& type = format.type;
    if (type.shape.is_scalar())
        throw DataError(array.origin, "expected rows along dimension 0, found a single number (rank 0)");
    if (type.bytes() == 0) {
        throw DataError(array.origin,
                        fmt::format("expected rows of numbers, found {} in an array of {}",
                                    type.shape[0] == 0 ? "no rows" : "empty rows", type.to_string()));
    }
    if (const std::int64_t row_bytes = type.bytes() / type.shape[0]; row_bytes > RowReader::kLargestSample) {
        throw DataError(array.origin,
                        fmt::format("expected rows of at most {}, found rows of {}",
                                    format_bytes(RowReader::kLargestSample), format_bytes(row_bytes)));
    }
    // The two orders are the same bytes where rows have one element, or there is one row of one dimension.
    const std::vector<std::int64_t>& dims = type.shape.dims();
    if (*std::max_element(dims.begin(), dims.end()) == type.shape.element_count())
        format.fortran_order = false;
    return format;
}

ArrayType row_of(const ArrayType& array) {
    const std::vector<std::int64_t>& dims = array.shape.dims();
    return {array.dtype, Shape(std::vector(dims.begin() + 1, dims.end()))};
}

// Small records of a remote array are not worth a request each.
FixedStrideRecords records_of(const std::shared_ptr<const OpenFile>& file, const ArrayFormat& format,
                              std::int64_t record_bytes) {
    constexpr std::int64_t kWorthARequest = 32 * kKiB;
    const ByteRange elements{format.header_bytes, format.type.bytes()};
    if (file->remote() != nullptr && record_bytes < kWorthARequest) {
        const bool is_needed = format.fortran_order || format.type.shape.rank() == 1;
        if (std::shared_ptr<const OpenFile> copy = copy_of({file, elements}, is_needed))
            return {std::move(copy), {0, elements.bytes}, record_bytes};
    }
    return {file, elements, record_bytes};
}

}  // namespace

ArrayRows::ArrayRows(const StoredArray& array)
    : format_(checked_format(array)),
      row_(row_of(format_.type)),
      records_(records_of(array.file, format_, format_.fortran_order ? size_of(row_.dtype) : row_.bytes())) {}

void ArrayRows::decode(std::span<const std::byte> piece, std::byte* out) const {
    check_array_bytes(row_, std::ssize(piece), records_.file());
    copy_bytes(piece, out);
    if (format_.big_endian) swap_bytes(out, row_);
}

bool ArrayRows::stays_slow() const noexcept {
    return format_.fortran_order && format_.type.bytes() > kLargestCopy;
}

void ArrayRows::read(std::span<const std::int64_t> indices, std::byte* out, std::int64_t stride) const {
    const bool wants_copy = format_.fortran_order && is_worth_copying(std::ssize(indices));
    if (wants_copy) {
        std::call_once(copied_, [this] {
            try {
                copy_.emplace(copy_in_c_order());
            } catch (const Error&) {
                // The copy only saves time, and reading the array itself will say what is wrong with it.
                copy_.reset();
            }
        });
    }
    if (wants_copy && copy_) {
        copy_->read_many(indices, out, stride);
    } else if (format_.fortran_order) {
        read_by_columns(indices, out, stride);
    } else {
        records_.read_many(indices, out, stride);
    }
    if (!format_.big_endian) return;
    for (std::size_t i = 0; i < indices.size(); ++i, out += stride) swap_bytes(out, row_);
}

void ArrayRows::read_by_columns(std::span<const std::int64_t> indices, std::byte* out,
                                std::int64_t stride) const {
    std::vector<std::int64_t> elements(indices.begin(), indices.end());
    try {
        for (std::int64_t column = 0; column < row_.shape.element_count(); ++column) {
            records_.read_many(elements, out + place_in_c_order(row_.shape, column) * size_of(row_.dtype),
                               stride);
            for (std::int64_t& element : elements) element += size();
        }
    } catch (const DataError& error) {
        // It named an element, and every row has one near it.
        throw DataError(origin(indices.front()), error.reason());
    }
}

// A row alone takes a system call for each element. Once a fiftieth of the rows has been read so, that has
// cost about what a copy does; waiting until then keeps the first batch, and a look at one row, quick.
bool ArrayRows::is_worth_copying(std::int64_t rows_asked) const {
    if (stays_slow()) return false;
    const std::int64_t enough = kManyRows + size() / 50;
    return scattered_rows_ > enough || (scattered_rows_ += rows_asked < kManyRows ? rows_asked : 0) > enough;
}

FixedStrideRecords ArrayRows::copy_in_c_order() const {
    ScratchFile scratch(records_.file());
    scratch.check_room(format_.type.bytes());
    const std::int64_t at_once = std::clamp<std::int64_t>(16 * kMiB / row_.bytes(), 1, 16 * kManyRows);
    std::vector<std::int64_t> indices;
    std::vector<std::byte> rows;
    for (std::int64_t first = 0; first < size(); first += at_once) {
        indices.resize(std::min(at_once, size() - first));
        std::iota(indices.begin(), indices.end(), first);
        rows.resize(indices.size() * row_.bytes());
        read_by_columns(indices, rows.data(), row_.bytes());
        scratch.append(rows);
    }
    return {scratch.file(), {0, scratch.size()}, row_.bytes()};
}

}  // namespace feedscope
