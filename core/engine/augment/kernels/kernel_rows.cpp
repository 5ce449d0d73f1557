#include "feedscope/augment/kernels/kernel_rows.h"

#include <algorithm>

#include "feedscope/augment/kernels/kernel_shares.h"
#include "feedscope/base/units.h"
#include "feedscope/resample/reach.h"

namespace feedscope {
namespace {

constexpr std::int64_t kScratchAlignment = 16;

std::int32_t most_taps(const Axis& axis) {
    return static_cast<std::int32_t>(std::min<std::int64_t>(axis.most_taps(), axis.before.size));
}

// The quick way down reads whole vectors of the input's lines as they lie.
bool goes_straight_down(const KernelRow& row) {
    const IndexMap& map = row.pass.columns.before;
    const auto [first, count] = Stretch{row.resampling.first_column, row.resampling.columns};
    return map.step == 1 && count >= kPixelsInAVector && map.covers(first) && map.covers(first + count - 1) &&
           std::int64_t{count} * row.pass.rows.output() <= std::int64_t{1} << 30;
}

std::int64_t pixel_kernel_table_items(const Pass& pass) {
    if (pass.pixel_kernel == PixelKernel::Blur) return pass.blur.radius + 1;
    if (pass.pixel_kernel == PixelKernel::Histogram) return pass.channels;
    return pass.pixel_kernel == PixelKernel::Colour && pass.colour.reads_sums ? 1 : 0;
}

}  // namespace

KernelRow kernel_row(const Pass& pass) {
    KernelRow row{{nullptr, nullptr, pass}};
    const auto add = [&](Kernel kernel) { row.kernels |= 1U << static_cast<int>(kernel); };
    if (pass.is_skipped) return row;
    if (pass.program != nullptr) {
        add(Kernel::Program);
    } else if (pass.pixel_kernel != PixelKernel::None) {
        if (pass.pixel_kernel == PixelKernel::Histogram) add(Kernel::Histograms);
        if (pixel_kernel_table_items(pass) > 0) add(Kernel::PixelKernelTable);
        add(Kernel::PixelKernel);
        if (pass.pixel_kernel == PixelKernel::Colour && pass.colour.writes_sums) add(Kernel::GreySums);
    } else if (pass.resamples) {
        const Stretch columns = weighted_positions(pass.columns);
        row.resampling = {columns.first, columns.count, most_taps(pass.rows), most_taps(pass.columns)};
        const bool is_rgb = resample_pixels::is_rgb(pass);
        add(Kernel::Tables);
        add(is_rgb && goes_straight_down(row) ? Kernel::DownRgb : Kernel::Down);
        add(is_rgb ? Kernel::AcrossRgb : Kernel::Across);
    } else {
        add(Kernel::Move);
    }
    return row;
}

std::int64_t scratch_bytes(const KernelRow& row) {
    if (row.runs(Kernel::Histograms))
        return std::int64_t{row.pass.channels} * tone::kLevels *
               (1 + kHistogramParts * std::int64_t{sizeof(std::uint32_t)});
    const std::int64_t bytes = row.runs(Kernel::Tables)
                                   ? resample_pixels::Scratch(row).bytes(row.pass)
                                   : pixel_kernel_table_items(row.pass) * std::int64_t{sizeof(float)};
    return round_up(bytes, kScratchAlignment);
}

std::int64_t items_of(Kernel kernel, const KernelRow& row) {
    if (!row.runs(kernel)) return 0;
    const Pass& pass = row.pass;
    const std::int64_t height = pass.rows.output();
    const std::int32_t width = pass.columns.output();
    switch (kernel) {
        case Kernel::Tables: return height + width;
        case Kernel::DownRgb: return height * vectors_for(row.resampling.columns);
        case Kernel::Down: return height * row.resampling.columns;
        case Kernel::Program: return pass.output_elements();
        case Kernel::Histograms: return std::int64_t{pass.channels} * kHistogramParts;
        case Kernel::PixelKernelTable: return pixel_kernel_table_items(pass);
        case Kernel::PixelKernel: return height * width;
        case Kernel::GreySums: return Colour::kGreySums;
        default: return height * vectors_for(width);
    }
}

void run_share(Kernel kernel, const KernelRow& row, std::uint32_t thread, std::uint32_t threads) {
    switch (kernel) {
#define FEEDSCOPE_CASE(enumerator, name) \
    case Kernel::enumerator: return run_share<Kernel::enumerator>(row, thread, threads);
        FEEDSCOPE_PASS_KERNELS(FEEDSCOPE_CASE)
#undef FEEDSCOPE_CASE
    }
}

}  // namespace feedscope
