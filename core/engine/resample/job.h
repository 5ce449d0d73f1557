#pragma once
#include <cstdint>

#include "feedscope/resample/resample.h"

namespace feedscope {

template <class Value>
Value* room_for(std::vector<Value>& memory, std::int64_t count) {
    if (std::ssize(memory) < count) memory.resize(count);
    return memory.data();
}

// The arguments of resample(), as its kernels take them.
template <class Output>
struct ResampleJob {
    const Axis& rows;
    const Axis& columns;
    int planes;
    const Levels* levels;  // null when Output is uint8
    const std::uint8_t* input;
    Output* output;
    ResampleScratch& scratch;
    // Nothing reads the output soon, so a large one may pass the caches by.
    bool is_final = false;

    Levels levels_of(int plane) const noexcept { return levels != nullptr ? levels[plane] : Levels{}; }
    const std::uint8_t* input_plane(int plane) const noexcept {
        return input + std::int64_t{plane} * rows.input * columns.input;
    }
    Output* output_row(int plane, std::int32_t row) const noexcept {
        return output + (std::int64_t{plane} * rows.output() + row) * columns.output();
    }
};

// Below this, a batch's row is better left in the caches.
inline constexpr std::int64_t kSmallestStreamedBytes = std::int64_t{128} * 1024;

void resample(const ResampleJob<float>& job);

struct HalvesForm {
    bool is_bfloat = false;    // or else float16
    bool interleaves = false;  // the channels of a pixel lie together
};

// To 16-bit floats, which nothing reads soon. False, with nothing written, if there is no kernel for this job
// on this CPU.
bool try_to_resample(const ResampleJob<std::uint16_t>& job, HalvesForm form);

}  // namespace feedscope
