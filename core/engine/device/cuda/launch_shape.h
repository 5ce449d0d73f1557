#pragma once
#include <algorithm>
#include <cstdint>

#include "feedscope/base/units.h"

namespace feedscope {

// The threads of one row of a launch. Any shape gives the same bytes.
struct LaunchShape {
    static constexpr std::int64_t kMostRows = 65535;

    std::int64_t blocks = 1;
    std::int64_t threads = 1;  // in a block
};

// `items` is the most that any of the rows has. A thread takes several, which share the cost of its start,
// as long as that leaves enough threads to fill a large card.
constexpr LaunchShape launch_shape(std::int64_t rows, std::int64_t items) {
    constexpr std::int64_t kWarp = 32;
    constexpr std::int64_t kLargestBlock = 256;
    constexpr std::int64_t kThreadsOfACard = 1 << 18;
    constexpr std::int64_t kMostItemsForAThread = 8;
    constexpr std::int64_t kMostBlocks = 1 << 20;
    const std::int64_t threads =
        divide_up(items, std::clamp<std::int64_t>(rows * items / kThreadsOfACard, 1, kMostItemsForAThread));
    const std::int64_t blocks = std::min(divide_up(threads, kLargestBlock), kMostBlocks);
    return {blocks, std::min(round_up(divide_up(threads, blocks), kWarp), kLargestBlock)};
}

}  // namespace feedscope
