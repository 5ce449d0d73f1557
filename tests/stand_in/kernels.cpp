// Feedscope's kernels, compiled for the host.
#include "stand_in/kernel_run.h"

// NOLINTBEGIN(bugprone-reserved-identifier): these are CUDA's names.
#undef __global__
#undef __device__
#define __global__
#define __device__
#define threadIdx stand_in::thread_index()
#define blockIdx stand_in::block_index()
#define blockDim stand_in::block_size()
#define gridDim stand_in::grid_size()
#include "feedscope/device/cuda/cuda_kernels.cu"
// NOLINTEND(bugprone-reserved-identifier)

namespace stand_in {

const KernelEntry* find_kernel(std::string_view name) {
#define STAND_IN_ENTRY(enumerator, entry) \
    {#entry, [](const void* rows) { entry(static_cast<const feedscope::KernelRow*>(rows)); }},
    static constexpr KernelEntry kEntries[] = {
        {"copy_rows", [](const void* rows) { copy_rows(static_cast<const feedscope::CopyRow*>(rows)); }},
        {"mix_rows", [](const void* rows) { mix_rows(static_cast<const feedscope::MixRow*>(rows)); }},
        {"scan_rows",
         [](const void* rows) { scan_rows(static_cast<feedscope::ScanRow*>(const_cast<void*>(rows))); }},
        FEEDSCOPE_PASS_KERNELS(STAND_IN_ENTRY)};
    for (const KernelEntry& entry : kEntries) {
        if (name == entry.name) return &entry;
    }
    return nullptr;
}

}  // namespace stand_in
