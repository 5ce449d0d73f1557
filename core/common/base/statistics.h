#pragma once
#include <algorithm>
#include <span>

#include "feedscope/base/units.h"

namespace feedscope {

// 0 of nothing.
inline double ratio_of(std::int64_t part, std::int64_t whole) {
    return whole > 0 ? static_cast<double>(part) / static_cast<double>(whole) : 0;
}

// The smallest value that `percent` of them do not exceed. Reorders `values`, which is not empty.
inline double percentile(std::span<double> values, int percent) {
    const auto nth =
        values.begin() + std::max<std::int64_t>(divide_up(std::ssize(values) * percent, 100) - 1, 0);
    std::nth_element(values.begin(), nth, values.end());
    return *nth;
}

}  // namespace feedscope
