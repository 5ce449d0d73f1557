#pragma once
#include <cstddef>
#include <cstdint>

#include "feedscope/block/dtype.h"

namespace feedscope {

// The mean and spread of some values, in a form that stays accurate when they are far from zero.
struct Moments {
    double count = 0;
    double mean = 0;
    double squares = 0;  // of the distances from the mean

    // Of the finite elements of a dense array.
    static Moments of(Dtype dtype, const std::byte* elements, std::int64_t size);

    void add(const Moments& other);
    double deviation() const;
};

}  // namespace feedscope
