#pragma once
#include <algorithm>

#include "feedscope/resample/filter.h"

namespace feedscope {

struct Stretch {
    std::int32_t first = 0;
    std::int32_t count = 0;
};

// What these positions of a map show, padding aside.
inline Stretch sources_of(const IndexMap& map, Stretch positions) {
    const std::int32_t begin = std::max(positions.first, map.begin);
    const std::int32_t end = std::min(positions.first + positions.count, map.end);
    return end <= begin ? Stretch{}
                        : Stretch{std::min(map.source_of(begin), map.source_of(end - 1)), end - begin};
}

// The positions of `before` that have a weight in any output position of the axis.
inline Stretch weighted_positions(const Axis& axis) {
    const Stretch resampled = sources_of(axis.after, {0, axis.after.size});
    if (resampled.count == 0) return {};
    const std::int32_t first = Taps(axis, resampled.first).first();
    return {first, Taps(axis, resampled.first + resampled.count - 1).end() - first};
}

// The input positions that those show; the rest may hold anything.
inline Stretch reach_of(const Axis& axis) {
    return sources_of(axis.before, weighted_positions(axis));
}

}  // namespace feedscope
