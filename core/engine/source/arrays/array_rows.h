#pragma once
#include <atomic>
#include <mutex>
#include <optional>

#include "feedscope/source/arrays/stored_array.h"
#include "feedscope/source/fixed_stride_records.h"

namespace feedscope {

// The rows of a stored array, along dimension 0. Any thread may call it without locking.
class ArrayRows {
public:
    // Throws DataError unless it has rows, of a size that a sample may have.
    explicit ArrayRows(const StoredArray& array);

    std::int64_t size() const noexcept { return format_.type.shape[0]; }
    const ArrayType& row() const noexcept { return row_; }
    std::string origin(std::int64_t index) const { return records_.origin(index); }
    const std::string& version() const noexcept { return records_.version(); }

    // Unless its rows are spread over the file, as in Fortran order, each is one piece.
    bool has_whole_rows() const noexcept { return !format_.fortran_order; }
    Piece piece_of(std::int64_t index) const { return records_.piece_of(index); }
    // As read(), from that piece's bytes.
    void decode(std::span<const std::byte> piece, std::byte* out) const;

    // True for Fortran order in an array too large to copy.
    bool stays_slow() const noexcept;

    // In native byte order and C layout, row i at out + i × stride. Throws DataError.
    void read(std::span<const std::int64_t> indices, std::byte* out, std::int64_t stride) const;

private:
    void read_by_columns(std::span<const std::int64_t> indices, std::byte* out, std::int64_t stride) const;
    bool is_worth_copying(std::int64_t rows_asked) const;
    FixedStrideRecords copy_in_c_order() const;

    ArrayFormat format_;
    ArrayType row_;
    FixedStrideRecords records_;  // rows; in Fortran order, where a row is spread over the file, elements

    mutable std::atomic<std::int64_t> scattered_rows_ = 0;
    mutable std::once_flag copied_;
    mutable std::optional<FixedStrideRecords> copy_;
};

}  // namespace feedscope
