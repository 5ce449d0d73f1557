#pragma once
#include <span>

#include "feedscope/block/dtype.h"
#include "feedscope/elementwise/program.h"
#include "feedscope/pipeline/formula.h"

namespace feedscope {

// Composes the formulas, first to last, and compiles them by the passes that skeletons use. The program suits
// rows of any shape. The dtype is float32 or float64.
Program compile_formulas(std::span<const Formula> formulas, Dtype dtype);

}  // namespace feedscope
