#include "feedscope/augment/packing.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "feedscope/augment/kernels/packing_pixels.h"

namespace feedscope {

Dtype dtype_of(OutputDtype output) {
    return output == OutputDtype::Float16    ? Dtype::Float16
           : output == OutputDtype::BFloat16 ? Dtype::BFloat16
                                             : Dtype::Float32;
}

Pass as_packing(Pass pass, Packing packing) {
    pass.columns = Axis::identity(pass.rows.output() * pass.columns.output());
    pass.rows = Axis::identity(1);
    pass.resamples = false;
    pass.pixel_kernel = PixelKernel::Packing;
    pass.packing = packing;
    return pass;
}

void append_packing(const ArrayType& planar, Packing packing, std::vector<Pass>& passes) {
    const auto channels = static_cast<std::int32_t>(planar.shape.rank() == 3 ? planar.shape[0] : 1);
    Pass pass{.channels = channels, .float_input = planar.dtype == Dtype::Float32};
    // Taking the last normalisation over leaves bytes between the two passes, which stay in the core's cache.
    if (const auto last = std::ranges::find(passes.rbegin(), passes.rend(), false, &Pass::is_skipped);
        last != passes.rend() && last->normalizes && !last->float_input) {
        pass = *last;
        last->normalizes = false;
        last->is_skipped = last->moves_nothing();
    }
    pass.rows = Axis::identity(1);
    pass.columns = Axis::identity(static_cast<std::int32_t>(planar.shape.element_count() / channels));
    pass.channels = channels;
    passes.push_back(as_packing(pass, packing));
}

std::vector<std::byte> narrowed(std::vector<std::byte> elements, Dtype dtype) {
    if (dtype != Dtype::Float16 && dtype != Dtype::BFloat16) return elements;
    std::vector<std::byte> halves(elements.size() / 2);
    for (std::size_t i = 0; i < elements.size() / sizeof(float); ++i) {
        float value = 0;
        std::memcpy(&value, &elements[i * sizeof value], sizeof value);
        const std::uint16_t bits = dtype == Dtype::Float16 ? to_float16(value) : to_bfloat16(value);
        std::memcpy(&halves[i * sizeof bits], &bits, sizeof bits);
    }
    return halves;
}

}  // namespace feedscope
