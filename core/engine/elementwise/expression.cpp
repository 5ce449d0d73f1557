#include "feedscope/elementwise/expression.h"

#include <algorithm>
#include <bit>
#include <map>
#include <unordered_map>

namespace feedscope::skeleton {
namespace {

using Kind = Operation::Kind;

// Equal for two vertices that must have equal values.
using Identity = std::array<std::int64_t, 8>;

Identity identity_of(const Node& node, std::array<std::int32_t, 2> operands) {
    const Operation& operation = node.operation;
    if (operation.kind == Kind::Leaf) return {-1, reinterpret_cast<std::intptr_t>(node.source)};
    if (operation.is(Opcode::Add) || operation.is(Opcode::Multiply))
        std::sort(operands.begin(), operands.end());
    const auto constant = [&](int index) { return std::bit_cast<std::int64_t>(operation.constants[index]); };
    return {static_cast<int>(operation.kind) << 8 | static_cast<int>(operation.opcode),
            operation.index,
            operands[0],
            operands[1],
            constant(0),
            constant(1),
            constant(2),
            constant(3)};
}

}  // namespace

Node::Node(const Operation& operation, ArrayType type, NodePointer a, NodePointer b)
    : operation(operation), type(std::move(type)), operands{std::move(a), std::move(b)} {
    for (const NodePointer& operand : operands) {
        if (operand) height = std::max(height, operand->height + 1);
    }
}

// Left to themselves, the destructors of a long chain would nest as deep as it is long. So the outermost on
// this thread takes over the operands of all the others.
Node::~Node() {
    thread_local std::vector<NodePointer>* outermost = nullptr;
    std::vector<NodePointer> orphans;
    if (outermost == nullptr) outermost = &orphans;
    for (NodePointer& operand : operands) {
        if (operand) outermost->push_back(std::move(operand));
    }
    if (outermost != &orphans) return;
    while (!orphans.empty()) {
        const NodePointer last = std::move(orphans.back());
        orphans.pop_back();
    }
    outermost = nullptr;
}

NodePointer unary(Opcode opcode, const NodePointer& operand, double first, double second) {
    Operation operation{.kind = Kind::Elementwise, .opcode = opcode};
    operation.constants[0] = rounded_to(operand->type.dtype, first);
    operation.constants[1] = rounded_to(operand->type.dtype, second);
    return std::make_shared<const Node>(operation, operand->type, operand);
}

Flattened flatten(const NodePointer& result) {
    Flattened flat;
    std::unordered_map<const Node*, std::int32_t> vertex_of{{nullptr, Vertex::kNone}};
    std::map<Identity, std::int32_t> known;
    std::vector<const NodePointer*> path{&result};
    while (!path.empty()) {
        const Node& node = **path.back();
        // Taking the taller operand first keeps the fewest values waiting.
        const NodePointer* next = nullptr;
        for (const NodePointer& operand : node.operands) {
            if (!vertex_of.contains(operand.get()) && (next == nullptr || operand->height > (*next)->height))
                next = &operand;
        }
        if (next != nullptr) {
            path.push_back(next);
            continue;
        }

        const std::array operands{vertex_of[node.operands[0].get()], vertex_of[node.operands[1].get()]};
        const auto [vertex, is_new] =
            known.try_emplace(identity_of(node, operands), static_cast<std::int32_t>(flat.graph.size()));
        vertex_of[&node] = vertex->second;
        if (is_new) flat.graph.push_back({node.operation, node.type, operands});
        if (is_new && node.operation.kind == Kind::Leaf) {
            flat.graph.back().operation.index = std::ssize(flat.leaves);
            flat.leaves.push_back(*path.back());
        }
        path.pop_back();
    }
    return flat;
}

NodePointer rebuild(const Graph& graph, std::span<const NodePointer> leaves) {
    std::vector<NodePointer> nodes;
    nodes.reserve(graph.size());
    const auto node_at = [&](std::int32_t at) { return at == Vertex::kNone ? nullptr : nodes[at]; };
    for (const auto& [operation, type, operands] : graph) {
        nodes.push_back(
            operation.kind == Kind::Leaf
                ? leaves[operation.index]
                : std::make_shared<const Node>(operation, type, node_at(operands[0]), node_at(operands[1])));
    }
    return nodes.back();
}

}  // namespace feedscope::skeleton
