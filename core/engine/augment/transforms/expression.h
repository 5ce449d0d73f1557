#pragma once
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "feedscope/augment/transforms/transform_op.h"
#include "feedscope/pipeline/formula.h"

namespace feedscope {

// Makes one program of formulas that each take the result of the one before. The dtype is float32 or float64.
using ExpressionCompiler = std::function<Program(std::span<const Formula> formulas, Dtype dtype)>;

struct ExpressionCounts {
    std::int64_t transforms = 0;
    std::int64_t programs = 0;    // one for each run of consecutive transforms
    std::int64_t operations = 0;  // on each element, once shared and folded

    bool operator==(const ExpressionCounts&) const = default;
};

// A transform for each of a run of expressions. The first does the work of all, and the others only show
// their formulas. Adds to `counts`. Throws ConfigError.
std::vector<std::shared_ptr<const TransformOp>> make_expression_transforms(std::span<const StepSettings> run,
                                                                           Dtype input,
                                                                           const ExpressionCompiler& compile,
                                                                           ExpressionCounts& counts);

}  // namespace feedscope
