#pragma once
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "feedscope/augment/pixel_kernel.h"
#include "feedscope/elementwise/program.h"
#include "feedscope/resample/axis.h"

// nvcc compiles this header as C++17, and these structs are copied to the GPU as they are.
namespace feedscope {

// One fused pass over a planar picture of uint8 or float32: crops, padding and flips on either side of
// at most one resample, then an optional normalisation. Or else a pixel kernel, or a program over elements of
// any type.
struct Pass {
    static constexpr int kMostLevels = 4;

    Axis rows;
    Axis columns;
    std::int32_t channels = 0;
    bool float_input = false;
    bool resamples = false;  // if not, only the axes' `after` maps act
    bool normalizes = false;
    bool is_skipped = false;  // it only keeps a place, for what other keys draw

    // Either every channel takes levels[0], or those from `first_levelled` take one each and the rest
    // keep their values; more channels than kMostLevels then need more passes.
    bool shared_levels = true;
    std::int32_t first_levelled = 0;
    Levels levels[kMostLevels];

    Encoding encoding;  // of the input, for a program or a pixel kernel

    // With a program, only these two and the sizes count. Its code is in the memory of whatever runs it.
    std::int16_t registers = 0;
    const Instruction* program = nullptr;

    // With a pixel kernel, only its member and the sizes count. Nearest has `padding`, and follows the axes.
    PixelKernel pixel_kernel = PixelKernel::None;
    union {
        Erasure erasure{};
        Warp warp;
        Colour colour;
        Blur blur;
        Noise noise;
        Packing packing;
        Padding padding;
        Sharpness sharpness;
        HistogramUse histogram_use;
    };

    FEEDSCOPE_HOST_DEVICE Levels levels_of(std::int32_t channel) const {
        const std::int32_t index = shared_levels ? 0 : channel - first_levelled;
        return index >= 0 && index < kMostLevels ? levels[index] : Levels{};
    }

    constexpr bool moves_nothing() const {
        return !resamples && rows.after.keeps_all(rows.input) && columns.after.keeps_all(columns.input);
    }
    FEEDSCOPE_HOST_DEVICE bool float_output() const { return float_input || normalizes; }
    FEEDSCOPE_HOST_DEVICE std::int64_t output_elements() const {
        const std::int64_t planes = pixel_kernel == PixelKernel::Colour ? colour.output_channels : channels;
        return planes * rows.output() * columns.output();
    }
    FEEDSCOPE_HOST_DEVICE std::int64_t input_bytes() const {
        const std::int64_t elements = std::int64_t{channels} * rows.input * columns.input;
        if (program == nullptr && (pixel_kernel == PixelKernel::None || pixel_kernel == PixelKernel::Packing))
            return elements * (float_input ? 4 : 1);
        const bool has_sums = pixel_kernel == PixelKernel::Colour && colour.reads_sums;
        return elements * encoding.bytes + (has_sums ? Colour::kGreySumBytes : 0);
    }
    FEEDSCOPE_HOST_DEVICE std::int64_t output_bytes() const {
        if (program != nullptr) return output_elements() * (encoding.is_float64() ? 8 : 4);
        if (pixel_kernel == PixelKernel::None) return output_elements() * (float_output() ? 4 : 1);
        if (pixel_kernel == PixelKernel::Packing) return output_elements() * packing.bytes();
        const bool has_sums = pixel_kernel == PixelKernel::Colour && colour.writes_sums;
        return output_elements() * encoding.bytes + (has_sums ? Colour::kGreySumBytes : 0);
    }
};

// Both pointers are aligned to their elements, and the two arrays do not overlap.
struct PassRow {
    const std::byte* input;
    std::byte* output;
    Pass pass;
};

static_assert(std::is_trivially_copyable_v<PassRow>);

}  // namespace feedscope
