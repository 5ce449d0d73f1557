#pragma once
#include <optional>

#include "feedscope/augment/pass.h"
#include "feedscope/resample/job.h"

namespace feedscope {

// The usual packing, which has kernels of its own: three planes of bytes are normalised to 16-bit floats.
inline std::optional<HalvesForm> halves_from_rgb(const Pass& pass) {
    if (pass.pixel_kernel != PixelKernel::Packing || pass.packing.bytes() != 2 || pass.channels != 3 ||
        pass.float_input || !pass.normalizes)
        return std::nullopt;
    return HalvesForm{pass.packing.element == Packing::Element::BFloat16, pass.packing.interleaves};
}

}  // namespace feedscope
