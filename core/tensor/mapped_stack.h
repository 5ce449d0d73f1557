#pragma once
#include <ATen/core/Tensor.h>

#include <filesystem>
#include <memory>
#include <string_view>

namespace feedscope {

// Tensors laid end to end in a mapped file, one at a time. The process lets go of the pages that it has
// written, so the whole may be larger than RAM. The file's space is reserved at the start, because a full
// disk under a mapping is a signal and not an error. Every call may throw FileError.
class MappedStack {
public:
    // The most that stays resident between two calls.
    static constexpr std::int64_t kWindowBytes = std::int64_t{8} << 20;

    // Replaces `file`, with room for a header and then `capacity` bytes of elements.
    static MappedStack in_file(const std::filesystem::path& file, std::int64_t header_bytes,
                               std::int64_t capacity);
    // In a file without a name, whose space comes back however the process ends.
    static MappedStack in_folder(const std::filesystem::path& folder, std::int64_t capacity);

    MappedStack(MappedStack&&) noexcept = default;
    MappedStack& operator=(MappedStack&&) noexcept = default;

    // Copies its elements in row-major order, from any device. Throws LayoutError past the capacity.
    void append(const at::Tensor& tensor);

    // Writes the header and cuts off the room that was not used. Throws LayoutError for a header of another
    // length.
    void finish(std::string_view header) &&;

    // What was appended; the tensor keeps the mapping alive. Throws LayoutError if its size is another.
    at::Tensor into_tensor(at::IntArrayRef sizes, at::ScalarType dtype) &&;

private:
    struct Mapping;
    MappedStack(std::shared_ptr<Mapping> mapping, std::int64_t header_bytes, std::int64_t capacity);

    std::shared_ptr<Mapping> mapping_;
    std::int64_t header_bytes_;
    std::int64_t end_;           // of what is written, from the start of the file
    std::int64_t released_ = 0;  // the pages before this are not resident
};

}  // namespace feedscope
