#pragma once
#include <vector>

#include "feedscope/augment/pass.h"

namespace feedscope {

// Runs a pass with a pixel kernel, with the widest vectors that this CPU has. `scratch` only ever grows.
void run_pixel_kernel(const PassRow& row, std::vector<float>& scratch);

// The costliest of them, for uint8, in vectors that are written out by hand. Each returns false, and does
// nothing, unless the pass is of its kind and suits this CPU.
bool recolour_bytes(const PassRow& row);
bool warp_bytes(const PassRow& row, std::vector<float>& scratch);

}  // namespace feedscope
