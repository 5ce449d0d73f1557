#include "feedscope/skeleton/passes.h"

#include <ATen/Parallel.h>
#include <ATen/TensorIterator.h>
#include <ATen/ops/add.h>
#include <ATen/ops/clamp.h>
#include <ATen/ops/div.h>
#include <ATen/ops/empty_like.h>
#include <ATen/ops/exp.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/log2.h>
#include <ATen/ops/matmul.h>
#include <ATen/ops/mul.h>
#include <ATen/ops/scalar_tensor.h>
#include <ATen/ops/sqrt.h>
#include <ATen/ops/sub.h>
#include <ATen/ops/sum.h>

#include <algorithm>
#include <cmath>

#include "feedscope/base/units.h"
#include "feedscope/elementwise/interpreter.h"
#include "feedscope/tensor/tensors.h"

namespace feedscope::skeleton {
namespace {

void run_operator(const Instruction& instruction, const at::Tensor& a, const at::Tensor& b, at::Tensor& to) {
    const double* const c = instruction.constants;
    const auto scalar = [&](double value) { return at::scalar_tensor(value, to.scalar_type()); };
    switch (instruction.opcode) {
        case Opcode::Scalars:
            at::mul_out(to, a, scalar(c[0]));
            if (c[1] != 0 || !std::signbit(c[1])) to.add_(c[1]);
            if (c[2] != 1) to.mul_(c[2]);
            if (c[3] != 0 || !std::signbit(c[3])) to.add_(c[3]);
            break;
        case Opcode::DivideBy: at::div_out(to, a, scalar(c[0])); break;
        case Opcode::DivideInto: at::div_out(to, scalar(c[0]), a); break;
        case Opcode::Clamp: at::clamp_out(to, a, c[0], c[1]); break;
        case Opcode::Log2: at::log2_out(to, a); break;
        case Opcode::Exp: at::exp_out(to, a); break;
        case Opcode::Sqrt: at::sqrt_out(to, a); break;
        case Opcode::Add: at::add_out(to, a, b); break;
        case Opcode::Subtract: at::sub_out(to, a, b); break;
        case Opcode::Multiply: at::mul_out(to, a, b); break;
        case Opcode::Divide: at::div_out(to, a, b); break;
    }
}

void multiply_matrices(const at::Tensor& a, const at::Tensor& b, at::Tensor& output) {
    // Given a vector and a matrix, LibTorch would resize the output to one row, and warn.
    if (a.dim() == 1 && b.dim() == 2) {
        at::Tensor row = output.unsqueeze(0);
        at::matmul_out(row, a.unsqueeze(0), b);
    } else {
        at::matmul_out(output, a, b);
    }
}

template <class Real>
void libtorch_function(Opcode opcode, const Real* from, Real* to, std::int64_t count) {
    const at::TensorOptions options(c10::CppTypeToScalarType<Real>::value);
    at::Tensor output = at::from_blob(to, {count}, options);
    const at::Tensor input = from == to ? output : at::from_blob(const_cast<Real*>(from), {count}, options);
    run_operator({.opcode = opcode}, input, input, output);
}

std::int64_t block_length(const Program& program, std::int64_t inputs) {
    // A call into LibTorch needs a longer block to pay for it. Outside a parallel region it wakes threads.
    constexpr std::int64_t kLongBlock = kElementsPerThread;
    constexpr std::int64_t kMostScratchElements = 1 << 19;
    constexpr std::int64_t kShortest = 16;
    const bool calls_libtorch = std::any_of(program.code.begin(), program.code.end(),
                                            [](const Instruction& each) { return each.is_sensitive; });
    return std::min(calls_libtorch ? kLongBlock : kBlockElements,
                    round_up(kMostScratchElements / (program.registers + inputs) + 1, kShortest));
}

// Rows of one input, as TensorIterator gives them. The strides are in bytes.
struct Rows {
    const char* data;
    std::int64_t width;
    std::int64_t column_stride;
    std::int64_t row_stride;

    // `count` elements in a row from element `first`: where they lie if they can, or else copied to `spare`.
    template <class Real>
    const Real* dense(std::int64_t first, std::int64_t count, Real* spare) const {
        constexpr std::int64_t kSize = sizeof(Real);
        std::int64_t column = first % width;
        const char* row = data + first / width * row_stride;
        if (column_stride == kSize && (column + count <= width || row_stride == width * kSize))
            return reinterpret_cast<const Real*>(row) + column;
        for (Real* to = spare; to < spare + count; row += row_stride, column = 0) {
            const Real* const from = reinterpret_cast<const Real*>(row + column * column_stride);
            const std::int64_t length = std::min(width - column, spare + count - to);
            const std::int64_t step = column_stride / kSize;
            if (step == 1) {
                std::copy_n(from, length, to);
            } else {
                for (std::int64_t at = 0; at < length; ++at) to[at] = from[at * step];
            }
            to += length;
        }
        return spare;
    }
};

template <class Real>
void run_fused(const Program& program, std::span<const at::Tensor> inputs, const at::Tensor& output) {
    const std::int64_t count = std::ssize(inputs);
    const std::int64_t stride = block_length(program, count);
    // The output comes first. As it is contiguous, so is its part in each call.
    const auto run_rows = [&](char** data, const std::int64_t* strides, std::int64_t width,
                              std::int64_t height) {
        thread_local BlockScratch scratch;
        Real* const registers = scratch.room_for<Real>((program.registers + count) * stride);
        c10::SmallVector<const Real*, 8> blocks(count);
        for (std::int64_t first = 0; first < width * height; first += stride) {
            const std::int64_t length = std::min(stride, width * height - first);
            for (std::int64_t i = 0; i < count; ++i) {
                const Rows rows{data[1 + i], width, strides[1 + i], strides[1 + count + 1 + i]};
                blocks[i] = rows.dense(first, length, registers + (program.registers + i) * stride);
            }
            run_block(program.code.data(),
                      Block<Real>{blocks.data(), reinterpret_cast<Real*>(data[0]) + first, length, registers,
                                  stride, libtorch_function<Real>});
        }
    };

    at::TensorIteratorConfig config;
    config.set_check_mem_overlap(false).resize_outputs(false).enforce_linear_iteration().add_output(output);
    for (const at::Tensor& input : inputs) config.add_const_input(input);
    at::TensorIterator elements = config.build();
    if (threads_for(backend_for(output, output.numel()), output.numel()) > 1) {
        elements.for_each(run_rows, kElementsPerThread);
    } else {
        elements.serial_for_each(run_rows, {0, output.numel()});
    }
}

}  // namespace

std::int64_t threads_for(Backend backend, std::int64_t elements) {
    if (backend != Backend::ParallelSimd) return 1;
    return std::min<std::int64_t>(divide_up(elements, kElementsPerThread), at::get_num_threads());
}

void run_unfused(const Program& program, std::span<const at::Tensor> inputs, at::Tensor& output) {
    std::vector<at::Tensor> registers(program.registers);
    for (at::Tensor& each : registers) each = at::empty_like(output);
    const auto operand = [&](std::int32_t at) -> const at::Tensor& {
        return at < 0 ? inputs[~at] : registers[at];
    };
    for (const Instruction& instruction : program.code) {
        run_operator(instruction, operand(instruction.a), operand(instruction.b),
                     instruction.to == Instruction::kResult ? output : registers[instruction.to]);
    }
}

void run_pass(const PlannedPass& pass, std::span<const at::Tensor> inputs, at::Tensor& output) {
    if (output.numel() == 0) return;
    if (pass.operation.kind == Operation::Kind::Convert) {
        output.copy_(inputs[0]);
    } else if (pass.operation.kind == Operation::Kind::Matmul) {
        multiply_matrices(inputs[0], inputs[1], output);
    } else if (pass.operation.kind == Operation::Kind::SumAxis) {
        at::sum_out(output, inputs[0], pass.operation.index);
    } else if (!output.is_cpu()) {
        run_unfused(pass.program, inputs, output);
    } else if (pass.type.dtype == Dtype::Float32) {
        run_fused<float>(pass.program, inputs, output);
    } else {
        run_fused<double>(pass.program, inputs, output);
    }
}

}  // namespace feedscope::skeleton
