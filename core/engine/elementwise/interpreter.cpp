#include "feedscope/elementwise/interpreter.h"

#include <algorithm>

#include "feedscope/elementwise/row_share.h"

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "feedscope/elementwise/interpreter.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace feedscope::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// `compute(lanes, a, b)` gets whole vectors, and then the last elements one at a time.
template <class Real, class Compute>
HWY_INLINE void by_vectors(const Real* a, const Real* b, Real* to, std::int64_t count, Compute compute) {
    const hn::ScalableTag<Real> all;
    const hn::CappedTag<Real, 1> one;
    const auto lanes = static_cast<std::int64_t>(hn::Lanes(all));
    std::int64_t at = 0;
#pragma GCC unroll 4
    for (; at + lanes <= count; at += lanes) {
        hn::StoreU(compute(all, hn::LoadU(all, a + at), hn::LoadU(all, b + at)), all, to + at);
    }
    for (; at < count; ++at) {
        hn::StoreU(compute(one, hn::LoadU(one, a + at), hn::LoadU(one, b + at)), one, to + at);
    }
}

// The compiler vectorises the scalar function itself, so the two cannot differ.
template <auto kFunction, class From, class To>
HWY_INLINE void by_elements(const From* from, To* to, std::int64_t count) {
#pragma omp simd
    for (std::int64_t at = 0; at < count; ++at) to[at] = kFunction(from[at]);
}

template <class Real>
void run_instruction(const Instruction& instruction, const Real* a, const Real* b, Real* to,
                     std::int64_t count) {
    const auto c0 = static_cast<Real>(instruction.constants[0]);
    const auto c1 = static_cast<Real>(instruction.constants[1]);
    const auto c2 = static_cast<Real>(instruction.constants[2]);
    const auto c3 = static_cast<Real>(instruction.constants[3]);
    const auto each = [&](auto compute) HWY_ATTR { by_vectors(a, b, to, count, compute); };
    switch (instruction.opcode) {
        case Opcode::Scalars:
            return each([=](auto d, auto x, auto) HWY_ATTR {
                const auto first = hn::Add(hn::Mul(x, hn::Set(d, c0)), hn::Set(d, c1));
                return hn::Add(hn::Mul(first, hn::Set(d, c2)), hn::Set(d, c3));
            });
        case Opcode::DivideBy:
            return each([=](auto d, auto x, auto) HWY_ATTR { return hn::Div(x, hn::Set(d, c0)); });
        case Opcode::DivideInto:
            return each([=](auto d, auto x, auto) HWY_ATTR { return hn::Div(hn::Set(d, c0), x); });
        case Opcode::Clamp:
            // Min and Max treat NaN differently on each instruction set.
            return each([=](auto d, auto x, auto) HWY_ATTR {
                const auto raised = hn::IfThenElse(hn::Lt(x, hn::Set(d, c0)), hn::Set(d, c0), x);
                return hn::IfThenElse(hn::Gt(raised, hn::Set(d, c1)), hn::Set(d, c1), raised);
            });
        case Opcode::Log2: return by_elements<arithmetic::log2<Real>>(a, to, count);
        case Opcode::Exp: return by_elements<arithmetic::exp<Real>>(a, to, count);
        case Opcode::Sqrt: return each([](auto, auto x, auto) HWY_ATTR { return hn::Sqrt(x); });
        case Opcode::Add: return each([](auto, auto x, auto y) HWY_ATTR { return hn::Add(x, y); });
        case Opcode::Subtract: return each([](auto, auto x, auto y) HWY_ATTR { return hn::Sub(x, y); });
        case Opcode::Multiply: return each([](auto, auto x, auto y) HWY_ATTR { return hn::Mul(x, y); });
        case Opcode::Divide: return each([](auto, auto x, auto y) HWY_ATTR { return hn::Div(x, y); });
    }
}

template <class Real>
void run_code(const Instruction* code, const Block<Real>& block) {
    for (;; ++code) {
        const Real* a = code->a < 0 ? block.inputs[~code->a] : block.registers + code->a * block.stride;
        const Real* b = code->b < 0 ? block.inputs[~code->b] : block.registers + code->b * block.stride;
        const bool is_last = code->to == Instruction::kResult;
        Real* to = is_last ? block.output : block.registers + code->to * block.stride;
        if (code->is_sensitive && block.sensitive != nullptr) {
            block.sensitive(code->opcode, a, to, block.count);
        } else {
            run_instruction(*code, a, b, to, block.count);
        }
        if (is_last) return;
    }
}

void run_floats(const Instruction* code, const Block<float>& block) {
    run_code(code, block);
}

void run_doubles(const Instruction* code, const Block<double>& block) {
    run_code(code, block);
}

template <class Stored, class Real>
void run_blocks(const Instruction* code, const Stored* input, Real* output, std::int64_t count,
                Real* registers) {
    for (std::int64_t at = 0; at < count; at += kBlockElements) {
        const std::int64_t length = std::min(kBlockElements, count - at);
        const Real* values = output + at;
        if constexpr (std::is_same_v<Stored, Real>) {
            values = input + at;
        } else {
            by_elements<row_share::to_float<Stored>>(input + at, output + at, length);
        }
        run_code<Real>(code, {&values, output + at, length, registers, kBlockElements});
        by_elements<arithmetic::with_one_nan<Real>>(output + at, output + at, length);
    }
}

void run_stored(const Instruction* code, std::int32_t registers, Encoding encoding, const std::byte* input,
                std::byte* output, std::int64_t count, BlockScratch& scratch) {
    if (encoding.is_float64()) {
        return run_blocks(code, reinterpret_cast<const double*>(input), reinterpret_cast<double*>(output),
                          count, scratch.room_for<double>(registers * kBlockElements));
    }
    row_share::with_elements(encoding, input, [&](const auto* stored) HWY_ATTR {
        run_blocks(code, stored, reinterpret_cast<float*>(output), count,
                   scratch.room_for<float>(registers * kBlockElements));
    });
}

}  // namespace
}  // namespace feedscope::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace feedscope {

HWY_EXPORT(run_floats);
HWY_EXPORT(run_doubles);
HWY_EXPORT(run_stored);

void run_block(const Instruction* code, const Block<float>& block) {
    HWY_DYNAMIC_DISPATCH(run_floats)(code, block);
}

void run_block(const Instruction* code, const Block<double>& block) {
    HWY_DYNAMIC_DISPATCH(run_doubles)(code, block);
}

void run_row(const Instruction* code, std::int32_t registers, Encoding encoding, const std::byte* input,
             std::byte* output, std::int64_t count, BlockScratch& scratch) {
    HWY_DYNAMIC_DISPATCH(run_stored)(code, registers, encoding, input, output, count, scratch);
}

}  // namespace feedscope
#endif
