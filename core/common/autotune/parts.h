#pragma once
#include <algorithm>

#include "feedscope/base/clock.h"
#include "feedscope/base/units.h"

namespace feedscope {

// Workers share a batch in parts. `row_time` is what a row has lately taken, or 0 if that is not known yet.
constexpr std::int64_t rows_per_part(std::int64_t rows, std::int64_t workers, Nanoseconds row_time) {
    // A part is worth waking a thread for from about this much work.
    constexpr Nanoseconds kShortestPart = 250'000;
    // Each part takes the queue's lock, which is then taken about this often at most, however many work.
    constexpr Nanoseconds kBetweenLocks = 15'000;
    const Nanoseconds shortest = std::max(kShortestPart, workers * kBetweenLocks);
    // More parts than workers, so that one slow sample holds up few others.
    constexpr std::int64_t kPartsPerWorker = 4;
    return std::max({divide_up(rows, kPartsPerWorker * workers), row_time > 0 ? shortest / row_time : 0,
                     std::int64_t{1}});
}

// `row_time` after one more part.
constexpr Nanoseconds next_row_time(Nanoseconds row_time, Nanoseconds part_time, std::int64_t rows) {
    return row_time + (part_time / rows - row_time) / (row_time > 0 ? 8 : 1);
}

}  // namespace feedscope
