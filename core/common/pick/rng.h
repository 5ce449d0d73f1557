#pragma once
#include <array>
#include <bit>
#include <cstdint>

namespace feedscope {

// Advances `state` and returns its next SplitMix64 output.
constexpr std::uint64_t split_mix(std::uint64_t& state) noexcept {
    std::uint64_t mixed = state += 0x9E3779B97F4A7C15;
    mixed = (mixed ^ (mixed >> 30)) * 0xBF58476D1CE4E5B9;
    mixed = (mixed ^ (mixed >> 27)) * 0x94D049BB133111EB;
    return mixed ^ (mixed >> 31);
}

// xoshiro256++. Frozen: stored keys must draw the same numbers in every release, which is also why
// no std:: distribution is used.
class Rng {
public:
    constexpr explicit Rng(std::uint64_t seed) noexcept {
        for (std::uint64_t& word : state_) word = split_mix(seed);
    }

    constexpr std::uint64_t next_u64() noexcept {
        auto& [a, b, c, d] = state_;
        const std::uint64_t output = std::rotl(a + d, 23) + a;
        const std::uint64_t shifted = b << 17;
        c ^= a;
        d ^= b;
        b ^= c;
        a ^= d;
        c ^= shifted;
        d = std::rotl(d, 45);
        return output;
    }

    // Uniform in [0, 1).
    constexpr double f64() noexcept { return static_cast<double>(next_u64() >> 11) * 0x1p-53; }
    constexpr float f32() noexcept { return static_cast<float>(next_u64() >> 40) * 0x1p-24F; }

    constexpr bool bernoulli(double p) noexcept { return f64() < p; }

    // Uniform in [0, n) for n > 0, by Lemire's multiply-and-reject.
    constexpr std::uint64_t below(std::uint64_t n) noexcept {
        for (;;) {
            const __uint128_t product = static_cast<__uint128_t>(next_u64()) * n;
            const auto fraction = static_cast<std::uint64_t>(product);
            if (fraction >= n || fraction >= (0 - n) % n) return static_cast<std::uint64_t>(product >> 64);
        }
    }

private:
    std::array<std::uint64_t, 4> state_{};
};

}  // namespace feedscope
