#pragma once
#include <span>

#include "feedscope/block/dtype.h"
#include "feedscope/elementwise/program.h"
#include "feedscope/pipeline/formula.h"

namespace feedscope {

// Compiles each formula to a skeleton and composes them, first to last, into one. Its program suits rows of
// any shape. The dtype is float32 or float64.
Program compile_formulas(std::span<const Formula> formulas, Dtype dtype);

}  // namespace feedscope
