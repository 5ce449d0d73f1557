#pragma once
#include <cstdint>
#include <span>
#include <vector>

#include "feedscope/resample/axis.h"
#include "feedscope/resample/tap_table.h"

namespace feedscope {

// One thread's reusable memory for resample().
struct ResampleScratch {
    TapTable rows;
    TapTable columns;
    std::vector<std::uint8_t> lines;
    std::vector<std::int32_t> offsets;
    std::vector<std::int32_t> shuffles;
    std::vector<std::int32_t> weight_pairs;
};

// Takes dense planes through both axes, with the widest vectors that this CPU has. Touches no byte outside
// `input` and `output`, which must not overlap.
void resample(const Axis& rows, const Axis& columns, int planes, const std::uint8_t* input,
              std::uint8_t* output, ResampleScratch& scratch);

// The same, then normalised: there is a plane for each of `levels`.
void resample(const Axis& rows, const Axis& columns, std::span<const Levels> levels,
              const std::uint8_t* input, float* output, ResampleScratch& scratch);

}  // namespace feedscope
