#pragma once
#include <cuda_runtime_api.h>

#include <cstdint>

#include "feedscope/augment/pass.h"
#include "feedscope/device/copy_row.h"

// Each call queues one kernel on `stream`, or none for no rows; the caller checks cudaGetLastError().
// The rows may differ in size. The `largest` figures only size the grid: any value gives the same bytes.
namespace feedscope {

void launch_augment(const PassRow* device_rows, int rows, std::int64_t largest_output_bytes, Effect effect,
                    cudaStream_t stream);

void launch_gather(const CopyRow* device_rows, int rows, std::int64_t largest_bytes, cudaStream_t stream);

}  // namespace feedscope
