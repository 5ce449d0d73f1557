#pragma once
#include <cstdint>
#include <string_view>

// Where a pass over some number of elements is worth running.
namespace feedscope {

enum class Backend { Simd, ParallelSimd, Gpu };

constexpr bool should_use_parallel(std::int64_t elements) noexcept {
    return elements >= 1'000;
}
constexpr bool should_use_gpu(std::int64_t elements) noexcept {
    return elements >= 100'000;
}

// For data in host memory. Data that is already on a GPU stays there.
constexpr Backend select_backend(std::int64_t elements, bool has_gpu) noexcept {
    if (has_gpu && should_use_gpu(elements)) return Backend::Gpu;
    return should_use_parallel(elements) ? Backend::ParallelSimd : Backend::Simd;
}

// Under Backend::ParallelSimd a thread is woken for each this many elements, since fewer do not pay for it.
inline constexpr std::int64_t kElementsPerThread = 32'768;

constexpr std::string_view name_of(Backend backend) noexcept {
    if (backend == Backend::Gpu) return "gpu";
    return backend == Backend::Simd ? "simd" : "parallel-simd";
}

}  // namespace feedscope
