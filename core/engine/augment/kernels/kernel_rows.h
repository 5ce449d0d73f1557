#pragma once
#include <cstdint>

#include "feedscope/augment/pass.h"

// A pass as a GPU runs it: a few kernels in turn, each of which shares a row's items among any number of
// threads. Their code is free of CUDA, so that the host can run it too. nvcc compiles this header as C++17.
namespace feedscope {

// In the order in which a pass runs them. X(enumerator, name in the machine code)
#define FEEDSCOPE_PASS_KERNELS(X)              \
    X(Tables, make_tables)                     \
    X(DownRgb, resample_down_rgb)              \
    X(Down, resample_down)                     \
    X(AcrossRgb, resample_across_rgb)          \
    X(Across, resample_across)                 \
    X(Move, move_pixels)                       \
    X(Program, run_program)                    \
    X(Histograms, count_levels)                \
    X(PixelKernelTable, tabulate_pixel_kernel) \
    X(PixelKernel, run_pixel_kernel)           \
    X(GreySums, sum_greys)

#define FEEDSCOPE_ENUMERATOR(enumerator, name) enumerator,
enum class Kernel : std::uint8_t { FEEDSCOPE_PASS_KERNELS(FEEDSCOPE_ENUMERATOR) };
#undef FEEDSCOPE_ENUMERATOR

inline constexpr int kKernelCount = static_cast<int>(Kernel::GreySums) + 1;

// A thread loads and stores this many neighbouring pixels as one vector.
inline constexpr std::int32_t kPixelsInAVector = 4;

FEEDSCOPE_HOST_DEVICE inline std::int32_t vectors_for(std::int32_t pixels) {
    return (pixels + kPixelsInAVector - 1) / kPixelsInAVector;
}

// A resample goes down the columns into lines in the scratch memory, and then across those.
struct Resampling {
    // The lines hold these positions of `columns.before`.
    std::int32_t first_column = 0;
    std::int32_t columns = 0;
    // The most that one output position has.
    std::int32_t row_taps = 0;
    std::int32_t column_taps = 0;
};

// Copied to the GPU as it is.
struct KernelRow : PassRow {
    std::byte* scratch = nullptr;  // scratch_bytes() of it, aligned to 16
    Resampling resampling;
    std::uint32_t kernels = 0;  // a bit for each

    FEEDSCOPE_HOST_DEVICE bool runs(Kernel kernel) const {
        return (kernels >> static_cast<int>(kernel) & 1U) != 0;
    }
};

// Without its pointers.
KernelRow kernel_row(const Pass& pass);

// A multiple of 16.
std::int64_t scratch_bytes(const KernelRow& row);

// How many threads the kernel can keep busy on this row; 0 if the row does not run it.
std::int64_t items_of(Kernel kernel, const KernelRow& row);

// Runs one thread's share of a kernel on the host.
void run_share(Kernel kernel, const KernelRow& row, std::uint32_t thread, std::uint32_t threads);

}  // namespace feedscope
