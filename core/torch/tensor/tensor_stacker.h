#pragma once
#include <ATen/core/Tensor.h>

#include <filesystem>
#include <string_view>

namespace feedscope {

enum class StackStrategy {
    Sequential,
    Parallel,
    MemoryMapped,
    Gpu,       // the tensors are on one, and so is the result
    LibTorch,  // they are more than elements in memory: autograd follows them, or they are sparse
};

// "sequential", "parallel", "memory-mapped", "gpu" or "libtorch".
std::string_view name_of(StackStrategy strategy) noexcept;

struct StackOptions {
    // Parallel takes more than this many tensors, each of more than this many elements. A result for which
    // select_backend() chooses one thread gets one, whatever these say.
    bool parallel = true;
    std::int64_t parallel_tensors = 4;
    std::int64_t parallel_elements = 1'000;

    // With this on, more than `mapped_tensors` CPU tensors are stacked in a mapped file without a name. The
    // result may be larger than RAM, and the file lasts as long as the result does.
    bool memory_mapping = false;
    std::int64_t mapped_tensors = 100;
    std::filesystem::path mapping_folder;  // empty: the user's cache folder, as /tmp may itself be RAM
};

// torch.stack, without its type promotion. Any thread may call the const members.
class TensorStacker {
public:
    TensorStacker() = default;
    explicit TensorStacker(StackOptions options) : options_(std::move(options)) {}

    const StackOptions& options() const noexcept { return options_; }
    void set_options(StackOptions options) { options_ = std::move(options); }

    // What stack() would do. Throws LayoutError for an empty list, or for tensors that differ in shape,
    // dtype or device.
    StackStrategy strategy_for(at::TensorList tensors) const;

    // The result shares no memory with the tensors. A negative `dim` counts from the result's end. Throws
    // LayoutError as above and for a `dim` out of range, and FileError if a mapped result has no room.
    at::Tensor stack(at::TensorList tensors, std::int64_t dim = 0) const;

private:
    StackOptions options_;
};

}  // namespace feedscope
