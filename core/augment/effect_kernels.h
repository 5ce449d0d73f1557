#pragma once
#include <vector>

#include "feedscope/augment/pass.h"

namespace feedscope {

// Runs a pass with an effect, with the widest vectors that this CPU has. `scratch` only ever grows.
void run_effect(const PassRow& row, std::vector<float>& scratch);

}  // namespace feedscope
