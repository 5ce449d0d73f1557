#include "feedscope/skeleton/formula_program.h"

#include <functional>
#include <variant>

#include "feedscope/skeleton/skeleton.h"

namespace feedscope {
namespace {

using Kind = Formula::Kind;
using Value = std::variant<double, Promise>;

class ValueStack {
public:
    void push(Value value) { values_.push_back(std::move(value)); }
    Promise promise() { return std::get<Promise>(pop()); }
    double number() { return std::get<double>(pop()); }

    template <class Operator>
    void combine(Operator combined) {
        const Value b = pop();
        const Value a = pop();
        push(std::visit([&](const auto& left, const auto& right) { return Value(combined(left, right)); }, a,
                        b));
    }

private:
    Value pop() {
        Value value = std::move(values_.back());
        values_.pop_back();
        return value;
    }

    std::vector<Value> values_;
};

Promise promise_of(const Formula& formula, const Slot& x) {
    ValueStack stack;
    for (const Formula::Term& term : formula.terms) {
        switch (term.kind) {
            case Kind::Field: stack.push(x); break;
            case Kind::Number: stack.push(term.number); break;
            case Kind::Negate: stack.push(-stack.promise()); break;
            case Kind::Log2: stack.push(log2(stack.promise())); break;
            case Kind::Exp: stack.push(exp(stack.promise())); break;
            case Kind::Sqrt: stack.push(sqrt(stack.promise())); break;
            case Kind::Add: stack.combine(std::plus()); break;
            case Kind::Subtract: stack.combine(std::minus()); break;
            case Kind::Multiply: stack.combine(std::multiplies()); break;
            case Kind::Divide: stack.combine(std::divides()); break;
            case Kind::Clamp: {
                const double high = stack.number();
                const double low = stack.number();
                stack.push(clamp(stack.promise(), low, high));
            }
        }
    }
    return stack.promise();
}

}  // namespace

Program compile_formulas(std::span<const Formula> formulas, Dtype dtype) {
    const Slot x(Shape(), dtype);
    Promise result = x;
    for (const Formula& formula : formulas)
        result = promise_of(formula, x).into_skeleton({x}).compose({result});
    return result.into_skeleton({x}).program();
}

}  // namespace feedscope
