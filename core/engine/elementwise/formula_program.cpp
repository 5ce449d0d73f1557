#include "feedscope/elementwise/formula_program.h"

#include <cmath>
#include <variant>

#include "feedscope/elementwise/expression.h"
#include "feedscope/elementwise/plan.h"

namespace feedscope {
namespace {

using skeleton::NodePointer;
using skeleton::unary;
using Term = Formula::Kind;
using Value = std::variant<double, NodePointer>;

// The parser has worked out all that is made of numbers alone.
NodePointer combined(Term term, const Value& a, const Value& b) {
    if (const double* number = std::get_if<double>(&b)) {
        const auto& x = std::get<NodePointer>(a);
        if (term == Term::Divide) return unary(Opcode::DivideBy, x, *number);
        if (term == Term::Multiply) return unary(Opcode::Scalars, x, *number);
        return unary(Opcode::Scalars, x, 1, term == Term::Add ? *number : -*number);
    }
    const auto& y = std::get<NodePointer>(b);
    if (const double* number = std::get_if<double>(&a)) {
        if (term == Term::Divide) return unary(Opcode::DivideInto, y, *number);
        if (term == Term::Multiply) return unary(Opcode::Scalars, y, *number);
        return unary(Opcode::Scalars, y, term == Term::Add ? 1 : -1, *number);
    }
    const Opcode opcode = term == Term::Add        ? Opcode::Add
                          : term == Term::Subtract ? Opcode::Subtract
                          : term == Term::Multiply ? Opcode::Multiply
                                                   : Opcode::Divide;
    return std::make_shared<const skeleton::Node>(
        skeleton::Operation{.kind = skeleton::Operation::Kind::Elementwise, .opcode = opcode}, y->type,
        std::get<NodePointer>(a), y);
}

NodePointer expression_of(const Formula& formula, const NodePointer& x) {
    std::vector<Value> stack;
    const auto pop = [&] {
        Value top = std::move(stack.back());
        stack.pop_back();
        return top;
    };
    const auto apply = [&](Opcode opcode, double first = 1, double second = -0.0) {
        stack.back() = unary(opcode, std::get<NodePointer>(stack.back()), first, second);
    };
    for (const Formula::Term& term : formula.terms) {
        switch (term.kind) {
            case Term::Field: stack.emplace_back(x); break;
            case Term::Number: stack.emplace_back(term.number); break;
            case Term::Negate: apply(Opcode::Scalars, -1); break;
            case Term::Log2: apply(Opcode::Log2); break;
            case Term::Exp: apply(Opcode::Exp); break;
            case Term::Sqrt: apply(Opcode::Sqrt); break;
            case Term::Clamp: {
                const double high = std::get<double>(pop());
                const double low = std::get<double>(pop());
                std::isnan(low) || std::isnan(high) ? apply(Opcode::Scalars, NAN)
                                                    : apply(Opcode::Clamp, low, high);
                break;
            }
            default: {
                const Value b = pop();
                stack.back() = combined(term.kind, stack.back(), b);
            }
        }
    }
    return std::get<NodePointer>(stack.back());
}

}  // namespace

Program compile_formulas(std::span<const Formula> formulas, Dtype dtype) {
    NodePointer result = std::make_shared<const skeleton::Node>(skeleton::Operation(), ArrayType{dtype});
    for (const Formula& formula : formulas) result = expression_of(formula, result);
    return skeleton::make_plan(skeleton::flatten(result).graph).passes.front().program;
}

}  // namespace feedscope
