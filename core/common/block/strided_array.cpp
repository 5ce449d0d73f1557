#include "feedscope/block/strided_array.h"

#include <cstring>

namespace feedscope {
namespace {

template <std::size_t kBytes>
std::byte* gather_elements(const std::byte* from, std::span<const std::int64_t> dims,
                           const std::int64_t* strides, std::byte* to) {
    const std::int64_t count = dims.front();
    const std::int64_t stride = *strides * static_cast<std::int64_t>(kBytes);
    if (dims.size() > 1) {
        for (std::int64_t i = 0; i < count; ++i)
            to = gather_elements<kBytes>(from + i * stride, dims.subspan(1), strides + 1, to);
        return to;
    }
    for (std::int64_t i = 0; i < count; ++i) std::memcpy(to + i * kBytes, from + i * stride, kBytes);
    return to + count * kBytes;
}

std::shared_ptr<std::byte> uninitialised_bytes(std::int64_t count) {
    return {new std::byte[count], std::default_delete<std::byte[]>()};
}

}  // namespace

StridedArray StridedArray::on_host(ArrayType type) {
    StridedArray array{.type = std::move(type)};
    array.memory = uninitialised_bytes(array.type.bytes());
    std::memset(array.memory.get(), 0, array.type.bytes());
    return array;
}

StridedArray StridedArray::rows(std::int64_t first, std::int64_t count) const {
    std::vector<std::int64_t> dims = type.shape.dims();
    dims.front() = count;
    const std::int64_t offset = memory ? first * all_strides().front() * size_of(type.dtype) : 0;
    return {{type.dtype, Shape(std::move(dims))},
            {memory, memory.get() + offset},
            strides,
            card,
            {},
            is_readable};
}

StridedArray StridedArray::row(std::int64_t index) const {
    StridedArray view = rows(index, 1);
    view.type.shape = Shape(std::vector(type.shape.dims().begin() + 1, type.shape.dims().end()));
    if (!view.strides.empty()) view.strides.erase(view.strides.begin());
    return view;
}

std::vector<std::int64_t> StridedArray::all_strides() const {
    if (!strides.empty()) return strides;
    std::vector<std::int64_t> made(type.shape.rank(), 1);
    for (std::size_t axis = made.size(); axis > 1; --axis)
        made[axis - 2] = made[axis - 1] * std::max<std::int64_t>(type.shape[axis - 1], 1);
    return made;
}

bool StridedArray::is_row_major() const {
    std::int64_t expected = 1;
    for (std::size_t axis = strides.size(); axis-- > 0; expected *= type.shape[axis]) {
        if (type.shape[axis] > 1 && strides[axis] != expected) return type.bytes() == 0;
    }
    return true;
}

std::int64_t StridedArray::spanned_bytes() const {
    if (is_row_major()) return type.bytes();
    std::int64_t last = 0;
    for (std::size_t axis = 0; axis < strides.size(); ++axis) last += (type.shape[axis] - 1) * strides[axis];
    return (last + 1) * size_of(type.dtype);
}

void copy_elements(const StridedArray& from, std::byte* to) {
    if (from.is_row_major()) {
        std::copy_n(from.memory.get(), from.type.bytes(), to);
        return;
    }
    const std::int64_t size = size_of(from.type.dtype);
    const auto gather = size == 1   ? gather_elements<1>
                        : size == 2 ? gather_elements<2>
                        : size == 4 ? gather_elements<4>
                                    : gather_elements<8>;
    gather(from.memory.get(), from.type.shape.dims(), from.strides.data(), to);
}

StridedArray row_major_copy(const StridedArray& array) {
    StridedArray copy{array.type, uninitialised_bytes(array.type.bytes())};
    copy_elements(array, copy.memory.get());
    return copy;
}

StridedArray row_major(const StridedArray& array) {
    return array.is_row_major() ? array : row_major_copy(array);
}

TensorBlock to_block(const StridedArray& array) {
    std::vector<std::byte> bytes(array.type.bytes());
    copy_elements(array, bytes.data());
    return {std::move(bytes), array.type};
}

}  // namespace feedscope
