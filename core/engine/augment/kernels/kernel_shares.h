#pragma once
#include "feedscope/augment/kernels/kernel_rows.h"
#include "feedscope/augment/kernels/move_pixels.h"
#include "feedscope/augment/kernels/pixel_ops.h"
#include "feedscope/augment/kernels/resample_pixels.h"
#include "feedscope/elementwise/row_share.h"

// All that a GPU thread does. nvcc compiles this header as C++17.
namespace feedscope {

// Does the items `thread`, `thread + threads` and so on. There are fewer than 2^31 threads.
template <Kernel kKernel>
FEEDSCOPE_HOST_DEVICE void run_share(const KernelRow& row, std::uint32_t thread, std::uint32_t threads) {
    namespace pixels = resample_pixels;
    if (!row.runs(kKernel)) return;
    const Pass& pass = row.pass;
    if constexpr (kKernel == Kernel::Tables) {
        pixels::make_tables(row, thread, threads);
    } else if constexpr (kKernel == Kernel::DownRgb) {
        pixels::go_straight_down(row, thread, threads);
    } else if constexpr (kKernel == Kernel::Down) {
        (pass.float_input       ? pixels::go_down<pixels::Plain<float>>(row, thread, threads)
         : pixels::is_rgb(pass) ? pixels::go_down<pixels::Rgb>(row, thread, threads)
                                : pixels::go_down<pixels::Plain<std::uint8_t>>(row, thread, threads));
    } else if constexpr (kKernel == Kernel::AcrossRgb) {
        pixels::go_across<pixels::Rgb>(row, 0, thread, threads);
    } else if constexpr (kKernel == Kernel::Across) {
        for (std::int32_t channel = 0; channel < pass.channels; ++channel) {
            (pass.float_input
                 ? pixels::go_across<pixels::Plain<float>>(row, channel, thread, threads)
                 : pixels::go_across<pixels::Plain<std::uint8_t>>(row, channel, thread, threads));
        }
    } else if constexpr (kKernel == Kernel::Move) {
        (pass.float_input ? move_pixels<float>(row, thread, threads)
                          : move_pixels<std::uint8_t>(row, thread, threads));
    } else if constexpr (kKernel == Kernel::Program) {
        run_row_share(pass.program, pass.encoding, row.input, row.output, pass.output_elements(), thread,
                      threads);
    } else if constexpr (kKernel == Kernel::Histograms) {
        count_levels(row, thread, threads);
    } else if constexpr (kKernel == Kernel::PixelKernelTable) {
        make_pixel_kernel_table(row, thread, threads);
    } else if constexpr (kKernel == Kernel::PixelKernel) {
        run_pixel_kernel_share(row, thread, threads);
    } else {
        (pass.float_input ? sum_greys<float>(row, thread, threads)
                          : sum_greys<std::uint8_t>(row, thread, threads));
    }
}

}  // namespace feedscope
