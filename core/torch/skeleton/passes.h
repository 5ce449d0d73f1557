#pragma once
#include <ATen/core/Tensor.h>

#include <span>

#include "feedscope/device/backend.h"
#include "feedscope/elementwise/plan.h"

// Carries out a plan's passes. The output is contiguous, and the inputs are on its device and broadcast to
// it.
namespace feedscope::skeleton {

void run_pass(const PlannedPass& pass, std::span<const at::Tensor> inputs, at::Tensor& output);

// With a LibTorch operator for each instruction, on any device. This is how a GPU runs a program.
void run_unfused(const Program& program, std::span<const at::Tensor> inputs, at::Tensor& output);

// How many of LibTorch's threads share a fused pass.
std::int64_t threads_for(Backend backend, std::int64_t elements);

}  // namespace feedscope::skeleton
