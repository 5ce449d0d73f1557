// The kernels' entry points. Rows lie along the grid's y, and the blocks of one row along its x.
#include "feedscope/augment/kernels/copy_share.h"
#include "feedscope/augment/kernels/kernel_shares.h"
#include "feedscope/augment/kernels/mix_share.h"
#include "feedscope/device/copy_row.h"
#include "feedscope/device/scan_share.h"

namespace {

__device__ unsigned thread_in_row() {
    return blockIdx.x * blockDim.x + threadIdx.x;
}
__device__ unsigned threads_in_row() {
    return gridDim.x * blockDim.x;
}

}  // namespace

#define FEEDSCOPE_ENTRY(enumerator, name)                                                      \
    extern "C" __global__ void name(const feedscope::KernelRow* __restrict__ rows) {           \
        feedscope::run_share<feedscope::Kernel::enumerator>(rows[blockIdx.y], thread_in_row(), \
                                                            threads_in_row());                 \
    }
FEEDSCOPE_PASS_KERNELS(FEEDSCOPE_ENTRY)

extern "C" __global__ void copy_rows(const feedscope::CopyRow* __restrict__ rows) {
    const feedscope::CopyRow row = rows[blockIdx.y];
    feedscope::run_copy_share(row.from, row.to, row.bytes, thread_in_row(), threads_in_row());
}

extern "C" __global__ void mix_rows(const feedscope::MixRow* __restrict__ rows) {
    const feedscope::MixRow row = rows[blockIdx.y];
    feedscope::run_mix_share(row, thread_in_row(), threads_in_row());
}

extern "C" __global__ void scan_rows(feedscope::ScanRow* rows) {
    feedscope::run_scan_share(rows[blockIdx.y], thread_in_row(), threads_in_row());
}
