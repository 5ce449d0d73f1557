#include "feedscope/elementwise/plan.h"

#include <algorithm>
#include <map>
#include <span>
#include <unordered_map>
#include <utility>

#include "feedscope/elementwise/rewrite.h"

namespace feedscope::skeleton {
namespace {

using Kind = Operation::Kind;
using Indices = std::vector<std::int32_t>;

constexpr std::int32_t kNone = Vertex::kNone;

// For each vertex whose value is written to memory, the vertices that its pass computes, ending with itself.
// A value that two passes need, or that is broadcast, is written, so that nothing is computed twice.
std::vector<Indices> members_of_passes(const Graph& graph) {
    const auto count = static_cast<std::int32_t>(graph.size());
    Indices pass_of(count, kNone);
    pass_of.back() = count - 1;
    for (std::int32_t at = count - 1; at >= 0; --at) {
        if (pass_of[at] == kNone) continue;
        for (const std::int32_t operand : graph[at].operands) {
            if (operand == kNone) continue;
            const bool joins = graph[at].operation.is_elementwise() &&
                               graph[operand].operation.is_elementwise() &&
                               graph[operand].type == graph[at].type &&
                               (pass_of[operand] == kNone || pass_of[operand] == pass_of[at]);
            pass_of[operand] = joins ? pass_of[at] : operand;
        }
    }
    std::vector<Indices> members(count);
    for (std::int32_t at = 0; at < count; ++at) {
        if (pass_of[at] != kNone && graph[at].operation.kind != Kind::Leaf)
            members[pass_of[at]].push_back(at);
    }
    return members;
}

// Adds the vertices that it reads from memory to `inputs`.
Program make_program(const Graph& graph, std::span<const std::int32_t> members, Indices& inputs) {
    std::unordered_map<std::int32_t, std::int32_t> reads_left;
    for (const std::int32_t at : members) {
        for (const std::int32_t operand : graph[at].operands) ++reads_left[operand];
    }

    Program program;
    std::unordered_map<std::int32_t, std::int32_t> places;
    Indices free;
    const auto read = [&](std::int32_t operand) {
        const auto [place, is_new] = places.try_emplace(operand, ~static_cast<std::int32_t>(inputs.size()));
        if (is_new) inputs.push_back(operand);
        if (--reads_left[operand] == 0 && place->second >= 0) free.push_back(place->second);
        return place->second;
    };
    for (const std::int32_t at : members) {
        const auto& [operation, type, operands] = graph[at];
        Instruction& instruction = program.code.emplace_back();
        instruction.opcode = operation.opcode;
        instruction.is_sensitive = operation.is_sensitive;
        std::copy(operation.constants.begin(), operation.constants.end(), instruction.constants);
        instruction.a = read(operands[0]);
        instruction.b = operands[1] == kNone ? instruction.a : read(operands[1]);
        if (at == members.back()) break;
        if (free.empty()) free.push_back(program.registers++);
        places[at] = instruction.to = free.back();
        free.pop_back();
    }
    return program;
}

// Until now the passes' inputs and outputs have been vertices.
void assign_buffers(const Graph& graph, Plan& plan) {
    Indices reads_left(graph.size());
    for (const PlannedPass& pass : plan.passes) {
        for (const std::int32_t input : pass.inputs) ++reads_left[input];
    }
    Indices value_of(graph.size());
    std::map<std::pair<Dtype, std::vector<std::int64_t>>, Indices> free;
    const auto free_of = [&](const ArrayType& type) -> Indices& {
        return free[{type.dtype, type.shape.dims()}];
    };
    const auto finish_reading = [&](Indices& inputs) {
        for (std::int32_t& input : inputs) {
            const Vertex& vertex = graph[input];
            const bool is_leaf = vertex.operation.kind == Kind::Leaf;
            if (!is_leaf && --reads_left[input] == 0) free_of(vertex.type).push_back(value_of[input]);
            input = is_leaf ? static_cast<std::int32_t>(vertex.operation.index) : value_of[input];
        }
    };
    for (PlannedPass& pass : plan.passes) {
        // A program has read an element of every input before it writes that of its output.
        const bool may_overwrite = pass.operation.is_elementwise();
        if (may_overwrite) finish_reading(pass.inputs);
        Indices& fitting = free_of(pass.type);
        if (fitting.empty()) fitting.push_back(plan.leaves + plan.buffers++);
        value_of[pass.output] = fitting.back();
        pass.output = fitting.back();
        fitting.pop_back();
        if (!may_overwrite) finish_reading(pass.inputs);
    }
}

void note_last_uses(Plan& plan) {
    std::vector<bool> used_later(plan.leaves + plan.buffers);
    for (auto pass = plan.passes.rbegin(); pass != plan.passes.rend(); ++pass) {
        used_later[pass->output] = true;
        for (const std::int32_t input : pass->inputs) {
            if (input >= plan.leaves && !used_later[input]) pass->released.push_back(input);
            used_later[input] = true;
        }
    }
}

}  // namespace

Plan make_plan(Graph graph) {
    // A bare leaf is copied, since a result is the caller's to change.
    if (graph.size() == 1) graph.push_back({{.kind = Kind::Elementwise}, graph[0].type, {0, kNone}});
    mark_sensitive(graph);
    fold_scalars(graph);

    Plan plan;
    const std::vector<Indices> members = members_of_passes(graph);
    for (std::int32_t at = 0; at < std::ssize(graph); ++at) {
        const auto& [operation, type, operands] = graph[at];
        if (operation.kind == Kind::Leaf) ++plan.leaves;
        if (members[at].empty()) continue;
        PlannedPass pass{.operation = operation, .type = type, .output = at};
        if (operation.is_elementwise()) {
            pass.program = make_program(graph, members[at], pass.inputs);
        } else {
            std::remove_copy(operands.begin(), operands.end(), std::back_inserter(pass.inputs), kNone);
        }
        plan.passes.push_back(std::move(pass));
    }
    assign_buffers(graph, plan);
    note_last_uses(plan);
    return plan;
}

}  // namespace feedscope::skeleton
