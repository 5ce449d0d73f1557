#pragma once
#include "feedscope/chart/chart.h"

namespace feedscope {

// Where a bar of `whole` runs off the top, shrinks its `part` to the same share of what is in view, which
// would otherwise show nothing but that part.
inline void keep_share_in_view(Series& part, const Series& whole, double top) {
    for (std::size_t column = 0; column < part.values.size(); ++column) {
        if (whole.values[column] > top) *part.values[column] *= top / *whole.values[column];
    }
}

}  // namespace feedscope
