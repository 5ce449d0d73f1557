#include "feedscope/augment/transforms/expression.h"

#include <fmt/format.h>

#include <stdexcept>

#include "feedscope/base/error.h"

namespace feedscope {
namespace {

class ExpressionTransform final : public TransformOp {
public:
    ExpressionTransform(std::string formula, Program program)
        : formula_(std::move(formula)), program_(std::move(program)) {}

    void run(Rng& /*rng*/, Canvas& canvas, DrawnParameters* shown) const override {
        if (!program_.code.empty()) canvas.evaluate(program_);
        if (shown != nullptr) *shown = {{"value", formula_}};
    }
    std::span<const Levels> levels() const noexcept override { return {}; }

private:
    std::string formula_;
    Program program_;
};

}  // namespace

std::vector<std::shared_ptr<const TransformOp>> make_expression_transforms(std::span<const StepSettings> run,
                                                                           Dtype input,
                                                                           const ExpressionCompiler& compile,
                                                                           ExpressionCounts& counts) {
    if (!compile) throw std::logic_error("a chain with an expression needs an ExpressionCompiler");
    std::vector<Formula> formulas;
    formulas.reserve(run.size());
    for (const StepSettings& transform : run) formulas.push_back(parse_formula(transform.value));
    Program program = compile(formulas, evaluated_type(input));
    if (program.registers > kMostRowRegisters) {
        throw ConfigError(fmt::format("expected a formula that holds at most {} values at once, found {}",
                                      kMostRowRegisters, program.registers));
    }
    counts.transforms += std::ssize(run);
    counts.programs += 1;
    counts.operations += std::ssize(program.code);

    std::vector<std::shared_ptr<const TransformOp>> transforms;
    transforms.reserve(run.size());
    for (const StepSettings& transform : run)
        transforms.push_back(
            std::make_shared<ExpressionTransform>(transform.value, std::exchange(program, {})));
    return transforms;
}

}  // namespace feedscope
