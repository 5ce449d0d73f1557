#pragma once
#include <cmath>

#include "feedscope/block/strided_array.h"

namespace feedscope {

// The checksum is of all of an array. The rest is of the elements that were read, and are finite.
struct ArrayFigures {
    std::uint64_t checksum = 0;
    bool is_sampled = false;
    bool has_non_finite = false;
    std::int64_t count = 0;
    double min = INFINITY;
    double max = -INFINITY;
    double mean = 0;
    double squares = 0;  // of their distances from the mean, summed

    double deviation() const { return count > 0 ? std::sqrt(squares / static_cast<double>(count)) : 0; }
    void merge(const ArrayFigures& other);
};

// Of an array on the host. Of one with more than `most` elements, an eighth as many are read, in short runs
// from all over it. Replay compares checksums across releases, so the hash is fixed.
ArrayFigures figures_of(const StridedArray& array, std::int64_t most);

// Of an array of whole numbers, for each place along dimension 0: how many of its elements equal `value`.
std::vector<std::int64_t> count_in_rows(const StridedArray& array, std::int64_t value);

}  // namespace feedscope
