#pragma once
#include <array>
#include <cstddef>
#include <span>
#include <vector>

#include "feedscope/augment/pass.h"
#include "feedscope/base/clock.h"
#include "feedscope/elementwise/interpreter.h"
#include "feedscope/resample/resample.h"

namespace feedscope {

// One thread's reusable memory for run_passes(). It only ever grows.
class KernelScratch {
    friend void run_passes(std::span<const Pass> passes, const std::byte* input, std::byte* output,
                           KernelScratch& scratch, std::span<Nanoseconds> times);

    ResampleScratch resample_;
    std::vector<Levels> levels_;
    BlockScratch registers_;
    std::vector<float> for_pixel_kernels_;
    std::array<std::vector<std::byte>, 2> between_passes_;
};

// Runs the passes in turn, from `input` to `output`; no passes write nothing. The two are aligned to their
// elements and do not overlap. No byte outside them is read or written. `times` is empty, or gets each pass's
// CPU time, at the price of two system calls a pass.
void run_passes(std::span<const Pass> passes, const std::byte* input, std::byte* output,
                KernelScratch& scratch, std::span<Nanoseconds> times = {});

}  // namespace feedscope
