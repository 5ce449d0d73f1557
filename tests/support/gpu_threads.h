#pragma once
#include "feedscope/augment/kernels/kernel_rows.h"

namespace feedscope::test {

// Runs a pass as a GPU's threads would, on `scratch` of scratch_bytes().
inline void run_as_gpu_threads(const Pass& pass, const std::byte* input, std::byte* output,
                               std::byte* scratch) {
    constexpr std::uint32_t kThreads = 7;
    KernelRow row = kernel_row(pass);
    row.input = input;
    row.output = output;
    row.scratch = scratch;
    for (int kernel = 0; kernel < kKernelCount; ++kernel) {
        for (std::uint32_t thread = 0; thread < kThreads; ++thread)
            run_share(static_cast<Kernel>(kernel), row, thread, kThreads);
    }
}

}  // namespace feedscope::test
