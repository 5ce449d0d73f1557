#include "feedscope/script/twister.h"

namespace feedscope {

void twist(TwisterWords& words) {
    constexpr std::size_t kSize = std::tuple_size_v<TwisterWords>;
    constexpr std::size_t kAhead = 397;
    const auto next = [](std::uint32_t word, std::uint32_t neighbour, std::uint32_t far) {
        const std::uint32_t joined = (word & 0x80000000) | (neighbour & 0x7FFFFFFF);
        return far ^ joined >> 1 ^ ((0 - (joined & 1)) & 0x9908B0DF);
    };
    for (std::size_t i = 0; i < kSize - kAhead; ++i)
        words[i] = next(words[i], words[i + 1], words[i + kAhead]);
    for (std::size_t i = kSize - kAhead; i < kSize - 1; ++i)
        words[i] = next(words[i], words[i + 1], words[i + kAhead - kSize]);
    words.back() = next(words.back(), words[0], words[kAhead - 1]);
}

std::optional<std::int64_t> twists_between(TwisterWords earlier, const TwisterWords& later,
                                           std::int64_t most) {
    for (std::int64_t twists = 0; twists <= most; ++twists, twist(earlier)) {
        if (earlier == later) return twists;
    }
    return std::nullopt;
}

}  // namespace feedscope
