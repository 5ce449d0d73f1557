#include "feedscope/augment/kernels/cpu_kernels.h"

#include <algorithm>

#include "feedscope/augment/kernels/halves_from_rgb.h"
#include "feedscope/augment/kernels/kernel_rows.h"
#include "feedscope/augment/kernels/pixel_kernels.h"
#include "feedscope/augment/packing.h"
#include "feedscope/base/thread_time.h"
#include "feedscope/resample/job.h"

namespace feedscope {
namespace {

void move_floats(const Pass& pass, const float* input, float* output) {
    const IndexMap& rows = pass.rows.after;
    const IndexMap& columns = pass.columns.after;
    for (std::int32_t channel = 0; channel < pass.channels; ++channel) {
        const Levels levels = pass.levels_of(channel);
        const float padding = pass.normalizes ? levels(0) : 0;
        for (std::int32_t y = 0; y < rows.size; ++y, output += columns.size) {
            const std::int32_t end = rows.covers(y) ? columns.end : columns.begin;
            const std::int64_t line =
                (std::int64_t{channel} * pass.rows.input + rows.source_of(y)) * pass.columns.input;
            std::fill(output, output + columns.begin, padding);
            if (!pass.normalizes && columns.step == 1 && end > columns.begin) {
                std::copy_n(input + line + columns.source_of(columns.begin), end - columns.begin,
                            output + columns.begin);
            } else {
                for (std::int32_t x = columns.begin; x < end; ++x) {
                    const float value = input[line + columns.source_of(x)];
                    output[x] = pass.normalizes ? levels(value) : value;
                }
            }
            std::fill(output + end, output + columns.size, padding);
        }
    }
}

// Floats are seldom resampled, so they take the GPU's code.
void resample_floats(const PassRow& pass, std::vector<float>& scratch) {
    KernelRow row = kernel_row(pass.pass);
    scratch.resize(std::max(scratch.size(), scratch_bytes(row) / sizeof(float)));
    row.input = pass.input;
    row.output = pass.output;
    row.scratch = reinterpret_cast<std::byte*>(scratch.data());
    for (const Kernel kernel : {Kernel::Tables, Kernel::Down, Kernel::Across}) run_share(kernel, row, 0, 1);
}

void run_pass(const Pass& pass, const std::byte* input, std::byte* output, ResampleScratch& scratch,
              std::vector<Levels>& levels, bool is_final) {
    const auto* pixels = reinterpret_cast<const std::uint8_t*>(input);
    if (pass.normalizes && pass.moves_nothing() && is_final && !pass.float_input) {
        run_packing({input, output, as_packing(pass, {Packing::Element::Float32, false})});
    } else if (pass.float_input) {
        move_floats(pass, reinterpret_cast<const float*>(input), reinterpret_cast<float*>(output));
    } else if (pass.normalizes) {
        levels.resize(pass.channels);
        for (std::int32_t channel = 0; channel < pass.channels; ++channel)
            levels[channel] = pass.levels_of(channel);
        resample({pass.rows, pass.columns, pass.channels, levels.data(), pixels,
                  reinterpret_cast<float*>(output), scratch, is_final});
    } else {
        resample(pass.rows, pass.columns, pass.channels, pixels, reinterpret_cast<std::uint8_t*>(output),
                 scratch);
    }
}

// Does both passes in one, if the first resamples bytes and the second narrows them.
bool resample_and_pack(const Pass& pass, const Pass& packing, const std::byte* input, std::byte* output,
                       ResampleScratch& scratch) {
    const std::optional<HalvesForm> form = halves_from_rgb(packing);
    if (!form || !pass.resamples || pass.pixel_kernel != PixelKernel::None || pass.float_output())
        return false;
    const std::array levels{packing.levels_of(0), packing.levels_of(1), packing.levels_of(2)};
    return try_to_resample(
        {pass.rows, pass.columns, pass.channels, levels.data(), reinterpret_cast<const std::uint8_t*>(input),
         reinterpret_cast<std::uint16_t*>(output), scratch},
        *form);
}

}  // namespace

void run_passes(std::span<const Pass> passes, const std::byte* input, std::byte* output,
                KernelScratch& scratch, std::span<Nanoseconds> times) {
    while (!passes.empty() && passes.back().is_skipped) passes = passes.first(passes.size() - 1);
    for (std::size_t i = 0, turn = 0; i < passes.size(); ++i) {
        if (passes[i].is_skipped) continue;
        std::byte* const result =
            i + 1 < passes.size() ? room_for(scratch.between_passes_[turn++ % 2], passes[i].output_bytes())
                                  : output;
        const Nanoseconds cpu_start = times.empty() ? 0 : thread_cpu_time();
        const Nanoseconds start = times.empty() ? 0 : now();
        const auto later = passes.subspan(i + 1);
        if (const Pass& pass = passes[i];
            !later.empty() && std::ranges::all_of(later.first(later.size() - 1), &Pass::is_skipped) &&
            resample_and_pack(pass, later.back(), input, output, scratch.resample_)) {
            passes = passes.first(i + 1);
        } else if (pass.program != nullptr) {
            run_row(pass.program, pass.registers, pass.encoding, input, result, pass.output_elements(),
                    scratch.registers_);
        } else if (pass.pixel_kernel == PixelKernel::Packing) {
            run_packing({input, result, pass});
        } else if (pass.pixel_kernel != PixelKernel::None) {
            run_pixel_kernel({input, result, pass}, scratch.for_pixel_kernels_);
        } else if (pass.float_input && pass.resamples) {
            resample_floats({input, result, pass}, scratch.for_pixel_kernels_);
        } else {
            run_pass(pass, input, result, scratch.resample_, scratch.levels_, result == output);
        }
        if (!times.empty()) {
            // The wall clock is the finer one, but also counts any wait for a core.
            const Nanoseconds wall = now() - start;
            times[i] = std::min(wall, thread_cpu_time() - cpu_start);
        }
        input = result;
    }
}

}  // namespace feedscope
