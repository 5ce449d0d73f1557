#include "feedscope/elementwise/rewrite.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace feedscope::skeleton {
namespace {

constexpr double kTolerance = 1e-6;

// The most that ours and LibTorch's differ, in units of the dtype's epsilon.
constexpr double kSqrtDifference = 1;
constexpr double kFunctionDifference = 3;

bool is_function(const Operation& operation) {
    return operation.is(Opcode::Log2) || operation.is(Opcode::Exp) || operation.is(Opcode::Sqrt);
}

// What is known of a value whatever the inputs.
struct Facts {
    bool never_negative = false;
    bool has_function = false;  // in it, or in anything that it is made from
};

bool never_negative(const Vertex& vertex, bool a, bool b) {
    if (!vertex.operation.is_elementwise()) return false;
    const std::array<double, 4>& c = vertex.operation.constants;
    switch (vertex.operation.opcode) {
        case Opcode::Scalars: return a && c[0] >= 0 && c[1] >= 0;
        case Opcode::DivideBy:
        case Opcode::DivideInto: return a && c[0] > 0;
        case Opcode::Clamp: return (a || c[0] >= 0) && c[1] >= 0;
        case Opcode::Exp:
        case Opcode::Sqrt: return true;
        case Opcode::Multiply: return (a && b) || vertex.operands[0] == vertex.operands[1];
        case Opcode::Add:
        case Opcode::Divide: return a && b;
        default: return false;
    }
}

// How far, relatively, the operands may be from LibTorch's if the result may be `allowed` from it. Operands
// that differ at all can round apart, which takes an epsilon. Zero or less where terms may cancel.
double allowed_in_operands(const Operation& operation, double allowed, double epsilon, Facts a, Facts b) {
    if (!operation.is_elementwise()) return 0;
    const double left = allowed - epsilon;
    switch (operation.opcode) {
        case Opcode::Scalars: {
            const double factor = operation.constants[0];
            const double term = operation.constants[1];
            return term == 0 || (a.never_negative && (factor < 0) == (term < 0)) ? left : 0;
        }
        case Opcode::DivideBy:
        case Opcode::DivideInto: return left;
        case Opcode::Clamp: return allowed;
        case Opcode::Sqrt: return 2 * (left - kSqrtDifference * epsilon);
        case Opcode::Add: return a.never_negative && b.never_negative ? left : 0;
        case Opcode::Multiply:
        case Opcode::Divide: return a.has_function && b.has_function ? left / 2 : left;
        default: return 0;
    }
}

bool is_power_of_two(double value) {
    int exponent = 0;
    return std::abs(std::frexp(value, &exponent)) == 0.5;
}

// Whether (x × first) × second is x × (first × second) for every x. A factor below 1 could round a denormal,
// or bring back what has overflowed.
bool multiply_as_one(double first, double second, Dtype dtype) {
    if (std::abs(first) == 1 || std::abs(second) == 1) return true;
    const bool grows = std::abs(first) > 1 && std::abs(second) > 1;
    return grows && std::isfinite(rounded_to(dtype, first * second)) &&
           (is_power_of_two(first) || (is_power_of_two(second) && first == std::floor(first)));
}

// The stages of Opcode::Scalars multiply and add by turns.
bool multiplies(int stage) {
    return stage % 2 == 0;
}

bool does_nothing(int stage, double constant) {
    return multiplies(stage) ? constant == 1 : constant == 0 && std::signbit(constant);
}

// Makes `stages` do the work of `more` as well. False if there is no room.
bool append(std::array<double, 4>& stages, const std::array<double, 4>& more, Dtype dtype) {
    for (int stage = 0; stage < 4; ++stage) {
        if (does_nothing(stage, more[stage])) continue;
        int last = 3;
        while (last >= 0 && does_nothing(last, stages[last])) --last;
        if (multiplies(stage) && multiplies(last) && multiply_as_one(stages[last], more[stage], dtype)) {
            stages[last] *= more[stage];
            continue;
        }
        const int next = last + (multiplies(last) == multiplies(stage) ? 2 : 1);
        if (next > 3) return false;
        stages[next] = more[stage];
    }
    return true;
}

void multiply_by_exact_reciprocal(Vertex& vertex) {
    Operation& operation = vertex.operation;
    if (!operation.is(Opcode::DivideBy) || !is_power_of_two(operation.constants[0])) return;
    const double reciprocal = rounded_to(vertex.type.dtype, 1 / operation.constants[0]);
    if (!std::isfinite(reciprocal)) return;
    operation.opcode = Opcode::Scalars;
    operation.constants[0] = reciprocal;
}

}  // namespace

void mark_sensitive(Graph& graph) {
    std::vector<Facts> facts(graph.size());
    const auto facts_at = [&](std::int32_t at) { return at == Vertex::kNone ? Facts{} : facts[at]; };
    for (std::size_t at = 0; at < graph.size(); ++at) {
        const Facts a = facts_at(graph[at].operands[0]);
        const Facts b = facts_at(graph[at].operands[1]);
        facts[at] = {never_negative(graph[at], a.never_negative, b.never_negative),
                     is_function(graph[at].operation) || a.has_function || b.has_function};
    }

    std::vector<double> allowed(graph.size(), kTolerance);
    for (std::size_t at = graph.size(); at-- > 0;) {
        auto& [operation, type, operands] = graph[at];
        const double epsilon = type.dtype == Dtype::Float32 ? std::numeric_limits<float>::epsilon()
                                                            : std::numeric_limits<double>::epsilon();
        const double difference = operation.is(Opcode::Sqrt) ? kSqrtDifference : kFunctionDifference;
        operation.is_sensitive = is_function(operation) && allowed[at] < difference * epsilon;
        const double passed_on = allowed_in_operands(operation, allowed[at], epsilon, facts_at(operands[0]),
                                                     facts_at(operands[1]));
        for (const std::int32_t operand : operands) {
            if (operand != Vertex::kNone) allowed[operand] = std::min(allowed[operand], passed_on);
        }
    }
}

void fold_scalars(Graph& graph) {
    std::vector<std::int32_t> users(graph.size());
    for (const Vertex& vertex : graph) {
        for (const std::int32_t operand : vertex.operands) {
            if (operand != Vertex::kNone) ++users[operand];
        }
    }
    for (Vertex& vertex : graph) {
        multiply_by_exact_reciprocal(vertex);
        if (!vertex.operation.is(Opcode::Scalars)) continue;
        const Vertex& before = graph[vertex.operands[0]];
        if (!before.operation.is(Opcode::Scalars) || users[vertex.operands[0]] > 1) continue;
        std::array<double, 4> stages = before.operation.constants;
        if (!append(stages, vertex.operation.constants, vertex.type.dtype)) continue;
        vertex.operation.constants = stages;
        vertex.operands = before.operands;
    }
}

}  // namespace feedscope::skeleton
