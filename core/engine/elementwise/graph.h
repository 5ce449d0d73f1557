#pragma once
#include <array>
#include <cstdint>
#include <vector>

#include "feedscope/block/shape.h"
#include "feedscope/elementwise/program.h"

// An expression as the compiler sees it.
namespace feedscope::skeleton {

struct Operation {
    enum class Kind : std::uint8_t { Leaf, Elementwise, Convert, Matmul, SumAxis };

    Kind kind = Kind::Leaf;
    std::int64_t index = 0;  // a Leaf's number, or the axis of a sum
    // These three are as in an Instruction. The constants are rounded to the result's dtype.
    Opcode opcode = Opcode::Scalars;
    std::array<double, 4> constants{1, -0.0, 1, -0.0};
    bool is_sensitive = false;

    bool is_elementwise() const noexcept { return kind == Kind::Elementwise; }
    bool is(Opcode wanted) const noexcept { return is_elementwise() && opcode == wanted; }
};

struct Vertex {
    static constexpr std::int32_t kNone = -1;

    Operation operation;
    ArrayType type;
    std::array<std::int32_t, 2> operands{kNone, kNone};
};

// Operands come before their users, and the last vertex is the result.
using Graph = std::vector<Vertex>;

inline double rounded_to(Dtype dtype, double value) {
    return dtype == Dtype::Float32 ? static_cast<float>(value) : value;
}

}  // namespace feedscope::skeleton
