#pragma once
#include <cstdint>
#include <type_traits>
#include <vector>

#include "feedscope/resample/axis.h"

// Arithmetic that treats every element alike, as a list of instructions over a few registers.
// nvcc compiles this header as C++17, and instructions are copied to the GPU as they are.
namespace feedscope {

// With `a` and `b` the operands and `c` the constants. Each +, −, × and / is rounded by itself.
enum class Opcode : std::uint8_t {
    Scalars,     // (a × c[0] + c[1]) × c[2] + c[3]
    DivideBy,    // a / c[0]
    DivideInto,  // c[0] / a
    Clamp,       // a, kept from c[0] to c[1]
    Log2,
    Exp,
    Sqrt,
    Add,
    Subtract,
    Multiply,
    Divide,
};

struct Instruction {
    // The last instruction, and no other, writes here.
    static constexpr std::int32_t kResult = -1;

    Opcode opcode = Opcode::Scalars;
    // A Log2, Exp or Sqrt whose last bits decide much of the result, as in exp(x) − 1.
    bool is_sensitive = false;
    std::int32_t to = kResult;
    // A register from 0 up, or ~i for input i. With one operand, both name it.
    std::int32_t a = ~0;
    std::int32_t b = ~0;
    // Multiplying by 1 and adding −0 change nothing, not even the sign of a zero.
    double constants[4] = {1, -0.0, 1, -0.0};
};

static_assert(std::is_trivially_copyable_v<Instruction>);

struct Program {
    std::vector<Instruction> code;
    std::int32_t registers = 0;
};

inline std::int64_t length_of(const Instruction* code) {
    std::int64_t length = 1;
    while (code[length - 1].to != Instruction::kResult) ++length;
    return length;
}

// How the elements of a stored row are to be read. Float64 is computed as it is, and all else as float32.
struct Encoding {
    enum class Kind : std::uint8_t { Unsigned, Signed, Float, BrainFloat };

    Kind kind = Kind::Unsigned;
    std::uint8_t bytes = 1;

    FEEDSCOPE_HOST_DEVICE bool is_float64() const { return kind == Kind::Float && bytes == 8; }
};

// What a GPU thread has room for.
inline constexpr std::int32_t kMostRowRegisters = 32;

}  // namespace feedscope
