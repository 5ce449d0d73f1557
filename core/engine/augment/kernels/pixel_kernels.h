#pragma once
#include <vector>

#include "feedscope/augment/pass.h"

namespace feedscope {

// Runs a pass with a pixel kernel, with the widest vectors that this CPU has. `scratch` only ever grows.
void run_pixel_kernel(const PassRow& row, std::vector<float>& scratch);

}  // namespace feedscope
