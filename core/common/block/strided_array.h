#pragma once
#include <any>
#include <memory>
#include <optional>
#include <vector>

#include "feedscope/block/tensor_block.h"

namespace feedscope {

// A tensor without its framework: elements on the host or on a card, which copies share and keep alive.
struct StridedArray {
    ArrayType type;
    std::shared_ptr<std::byte> memory;  // at the first element
    std::vector<std::int64_t> strides;  // in elements, and none negative; empty for row-major order
    std::optional<int> card;

    // The framework's tensor that it was made from, which is what a caller gets back.
    std::any original;
    // False for an original of a dtype or layout that we lack, such as a complex or sparse one. Then only the
    // shape has meaning.
    bool is_readable = true;

    static StridedArray on_host(ArrayType type);  // of zeros

    std::int64_t row_count() const { return type.shape[0]; }
    // Views along dimension 0, without an original.
    StridedArray rows(std::int64_t first, std::int64_t count) const;
    StridedArray row(std::int64_t index) const;

    std::vector<std::int64_t> all_strides() const;
    bool is_row_major() const;
    // From the first element to the end of the last, with any gaps.
    std::int64_t spanned_bytes() const;
    bool has_gaps() const { return spanned_bytes() != type.bytes(); }
};

// These read an array that is on the host, in row-major order.
void copy_elements(const StridedArray& from, std::byte* to);
StridedArray row_major_copy(const StridedArray& array);
// The array itself, if it is in that order.
StridedArray row_major(const StridedArray& array);
TensorBlock to_block(const StridedArray& array);

}  // namespace feedscope
