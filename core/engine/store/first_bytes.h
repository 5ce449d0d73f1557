#pragma once
#include <array>
#include <bit>
#include <numeric>

#include "feedscope/base/clock.h"

namespace feedscope {

// How long the answers so far took to begin, to within a factor of two.
class FirstBytes {
public:
    void add(Nanoseconds wait) noexcept { ++counts_[octave_of(wait)]; }

    // Whether over half of them took under a third of that.
    bool are_far_quicker_than(Nanoseconds wait) const noexcept {
        const auto* const middle = counts_.begin() + octave_of(wait / 3);
        return std::reduce(counts_.begin(), middle) > std::reduce(middle, counts_.end());
    }

private:
    static std::size_t octave_of(Nanoseconds wait) noexcept {
        return std::bit_width(static_cast<std::uint64_t>(wait));
    }

    std::array<std::int64_t, 65> counts_{};
};

}  // namespace feedscope
