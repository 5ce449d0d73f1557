#include "feedscope/device/cuda_kernels.h"

#include <algorithm>

#include "feedscope/augment/copy_share.h"
#include "feedscope/augment/effect_pixels.h"
#include "feedscope/augment/pass_pixels.h"

namespace feedscope {
namespace {

constexpr std::int64_t kWarp = 32;
constexpr std::int64_t kLargestBlock = 256;
constexpr std::int64_t kMostBlocksPerRow = 65535;

// Rows lie along the grid's x, the only dimension that may exceed 65,535; a row's blocks lie along y.
struct Launch {
    dim3 grid;
    dim3 block;
};

Launch launch_for(int rows, std::int64_t threads_per_row) {
    const std::int64_t block =
        std::clamp((threads_per_row + kWarp - 1) / kWarp * kWarp, kWarp, kLargestBlock);
    const std::int64_t blocks =
        std::clamp<std::int64_t>((threads_per_row + block - 1) / block, 1, kMostBlocksPerRow);
    return {dim3(static_cast<unsigned>(rows), static_cast<unsigned>(blocks)),
            dim3(static_cast<unsigned>(block))};
}

__device__ unsigned thread_in_row() {
    return blockIdx.y * blockDim.x + threadIdx.x;
}
__device__ unsigned threads_in_row() {
    return gridDim.y * blockDim.x;
}

__global__ void __launch_bounds__(kLargestBlock) augment_rows(const PassRow* __restrict__ rows) {
    run_pass_share(rows[blockIdx.x], thread_in_row(), threads_in_row());
}

// A kernel of its own, so that its registers do not limit how many threads resample at once.
__global__ void __launch_bounds__(kLargestBlock) effect_rows(const PassRow* __restrict__ rows) {
    run_effect_share(rows[blockIdx.x], thread_in_row(), threads_in_row());
}

__global__ void __launch_bounds__(kLargestBlock) gather_rows(const CopyRow* __restrict__ rows) {
    const CopyRow row = rows[blockIdx.x];
    run_copy_share(row.from, row.to, row.bytes, thread_in_row(), threads_in_row());
}

}  // namespace

void launch_augment(const PassRow* device_rows, int rows, std::int64_t largest_output_bytes, Effect effect,
                    cudaStream_t stream) {
    constexpr std::int64_t kBytesPerThread = 48;  // four pixels of normalised RGB
    if (rows <= 0) return;
    const Launch launch = launch_for(rows, largest_output_bytes / kBytesPerThread);
    const auto kernel = effect == Effect::None ? augment_rows : effect_rows;
    kernel<<<launch.grid, launch.block, 0, stream>>>(device_rows);
}

void launch_gather(const CopyRow* device_rows, int rows, std::int64_t largest_bytes, cudaStream_t stream) {
    constexpr std::int64_t kBytesPerThread = 64;  // four of the widest words
    if (rows <= 0) return;
    const Launch launch = launch_for(rows, largest_bytes / kBytesPerThread);
    gather_rows<<<launch.grid, launch.block, 0, stream>>>(device_rows);
}

}  // namespace feedscope
