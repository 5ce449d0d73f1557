#pragma once
#include <array>
#include <cstdint>
#include <optional>

// The words of a Mersenne Twister (MT19937), which torch, NumPy and Python all use. A generator twists them
// once for every 624 that it hands out, so a later state is an earlier one and a count.
namespace feedscope {

using TwisterWords = std::array<std::uint32_t, 624>;

void twist(TwisterWords& words);

// Empty if it takes more than `most`, or never comes.
std::optional<std::int64_t> twists_between(TwisterWords earlier, const TwisterWords& later,
                                           std::int64_t most);

}  // namespace feedscope
