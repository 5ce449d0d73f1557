#pragma once
#include <cmath>
#include <cstddef>
#include <cstdint>

#include "feedscope/elementwise/arithmetic.h"
#include "feedscope/elementwise/program.h"

// A program of one input, one element at a time. This is all that a GPU thread does, kept free of CUDA so
// that the host can run and test it. It is also the plain reference.
namespace feedscope {
namespace row_share {

struct Float16 {
    std::uint16_t bits;
};
struct BrainFloat16 {
    std::uint16_t bits;
};

template <class Stored>
FEEDSCOPE_PER_ELEMENT float to_float(Stored stored) {
    if constexpr (std::is_same_v<Stored, Float16>) {
        return arithmetic::from_float16(stored.bits);
    } else if constexpr (std::is_same_v<Stored, BrainFloat16>) {
        return arithmetic::from_bits<float>(std::uint32_t{stored.bits} << 16);
    } else {
        return static_cast<float>(stored);
    }
}

// Calls `use` with the row as a pointer to its own type, which is not float64.
template <class Use>
FEEDSCOPE_PER_ELEMENT void with_elements(Encoding encoding, const std::byte* row, const Use& use) {
    using Kind = Encoding::Kind;
    if (encoding.kind == Kind::BrainFloat) return use(reinterpret_cast<const BrainFloat16*>(row));
    if (encoding.kind == Kind::Float) {
        if (encoding.bytes == 2) return use(reinterpret_cast<const Float16*>(row));
        return use(reinterpret_cast<const float*>(row));
    }
    if (encoding.kind == Kind::Unsigned) {
        if (encoding.bytes == 1) return use(reinterpret_cast<const std::uint8_t*>(row));
        if (encoding.bytes == 2) return use(reinterpret_cast<const std::uint16_t*>(row));
        return use(reinterpret_cast<const std::uint32_t*>(row));
    }
    if (encoding.bytes == 1) return use(reinterpret_cast<const std::int8_t*>(row));
    if (encoding.bytes == 2) return use(reinterpret_cast<const std::int16_t*>(row));
    if (encoding.bytes == 4) return use(reinterpret_cast<const std::int32_t*>(row));
    return use(reinterpret_cast<const std::int64_t*>(row));
}

template <class Real>
FEEDSCOPE_HOST_DEVICE Real apply(const Instruction& instruction, Real a, Real b) {
    const auto c = [&](int index) { return static_cast<Real>(instruction.constants[index]); };
    switch (instruction.opcode) {
        case Opcode::Scalars: return (a * c(0) + c(1)) * c(2) + c(3);
        case Opcode::DivideBy: return a / c(0);
        case Opcode::DivideInto: return c(0) / a;
        case Opcode::Clamp: return arithmetic::clamp(a, c(0), c(1));
        case Opcode::Log2: return arithmetic::log2(a);
        case Opcode::Exp: return arithmetic::exp(a);
        case Opcode::Sqrt: return std::sqrt(a);
        case Opcode::Add: return a + b;
        case Opcode::Subtract: return a - b;
        case Opcode::Multiply: return a * b;
        case Opcode::Divide: break;
    }
    return a / b;
}

template <class Real>
FEEDSCOPE_HOST_DEVICE Real evaluate(const Instruction* code, Real input) {
    Real registers[kMostRowRegisters];
    for (;; ++code) {
        const Real value =
            apply(*code, code->a < 0 ? input : registers[code->a], code->b < 0 ? input : registers[code->b]);
        if (code->to == Instruction::kResult) return arithmetic::with_one_nan(value);
        registers[code->to] = value;
    }
}

}  // namespace row_share

// Writes the elements `thread`, `thread + threads` and so on. The program has at most kMostRowRegisters, and
// both rows are aligned to their elements.
FEEDSCOPE_HOST_DEVICE inline void run_row_share(const Instruction* code, Encoding encoding,
                                                const std::byte* input, std::byte* output, std::int64_t count,
                                                std::int64_t thread, std::int64_t threads) {
    for (std::int64_t at = thread; at < count; at += threads) {
        if (encoding.is_float64()) {
            reinterpret_cast<double*>(output)[at] =
                row_share::evaluate(code, reinterpret_cast<const double*>(input)[at]);
        } else {
            float value = 0;
            row_share::with_elements(encoding, input,
                                     [&](const auto* stored) { value = row_share::to_float(stored[at]); });
            reinterpret_cast<float*>(output)[at] = row_share::evaluate(code, value);
        }
    }
}

}  // namespace feedscope
