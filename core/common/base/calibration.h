#pragma once
#include <array>
#include <cstdint>

#include "feedscope/base/clock.h"

namespace feedscope {

// How long this core takes over a fixed computation of some microseconds. It keeps several of the core's
// units busy at once, so that it slows as real work does when the clock drops or a neighbour shares the core.
// Sessions are compared by it, so it must never change.
inline Nanoseconds time_calibration() noexcept {
    constexpr int kRounds = 4000;
    const Nanoseconds start = now();
    std::array<std::uint64_t, 4> lanes{1, 2, 3, 4};
    for (int round = 0; round < kRounds; ++round) {
#pragma GCC unroll 4
        for (std::uint64_t& lane : lanes) {
            lane ^= lane << 13;
            lane ^= lane >> 7;
            // Keeps the compiler from vectorising it or leaving it out.
            asm volatile("" : "+r"(lane));
        }
    }
    return now() - start;
}

}  // namespace feedscope
