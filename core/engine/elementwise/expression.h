#pragma once
#include <any>
#include <memory>
#include <span>

#include "feedscope/elementwise/graph.h"

// What a Promise or a formula holds, and its way to and from a Graph. Nothing here recurses, so depth has no
// limit.
namespace feedscope::skeleton {

struct Node;
using NodePointer = std::shared_ptr<const Node>;

struct Node {
    Node(const Operation& operation, ArrayType type, NodePointer a = {}, NodePointer b = {});
    // A leaf that has its values; one without is a slot.
    Node(std::any tensor, const void* source, ArrayType type)
        : type(std::move(type)), tensor(std::move(tensor)), source(source) {}
    Node(const Node&) = delete;
    Node& operator=(const Node&) = delete;
    ~Node();

    bool is_slot() const noexcept { return operation.kind == Operation::Kind::Leaf && !tensor.has_value(); }

    Operation operation;
    ArrayType type;
    std::any tensor;
    const void* source = this;  // the same for leaves of the same values
    std::int64_t height = 0;
    mutable std::array<NodePointer, 2> operands;  // only the destructor changes them
};

// The constants are those of an Instruction.
NodePointer unary(Opcode opcode, const NodePointer& operand, double first = 1, double second = -0.0);

struct Flattened {
    Graph graph;  // equal subexpressions are one vertex, and so are the uses of one tensor
    std::vector<NodePointer> leaves;
};

Flattened flatten(const NodePointer& result);

// The graph's expression, with these for its leaves.
NodePointer rebuild(const Graph& graph, std::span<const NodePointer> leaves);

}  // namespace feedscope::skeleton
