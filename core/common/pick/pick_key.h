#pragma once
#include <cstdint>
#include <string>
#include <string_view>

#include "feedscope/pick/rng.h"

namespace feedscope {

// Identifies one use of a sample. All of that use's randomness comes from rng().
struct PickKey {
    std::int64_t sample = 0;
    std::int64_t repeat = 0;
    std::uint64_t epoch = 0;
    std::uint64_t seed = 0;

    // An `augment` of 0 counts as 1.
    static constexpr PickKey from_pick(std::int64_t pick, std::int64_t augment, std::uint64_t epoch,
                                       std::uint64_t seed) noexcept {
        return augment <= 1 ? PickKey{pick, 0, epoch, seed}
                            : PickKey{pick / augment, pick % augment, epoch, seed};
    }

    // Reads "SAMPLE:REPEAT:EPOCH". Throws ConfigError.
    static PickKey parse(std::string_view text, std::uint64_t seed);
    std::string to_string() const;

    // Frozen. Two keys can share a hash, so compare keys by their fields.
    constexpr std::uint64_t hash() const noexcept {
        std::uint64_t h = seed * 0x9E3779B97F4A7C15 + epoch * 0xBF58476D1CE4E5B9;
        h ^= static_cast<std::uint64_t>(sample) * 0x94D049BB133111EB;
        h ^= static_cast<std::uint64_t>(repeat) * 0xD6E8FEB86659FD93;
        return h ^ (h >> 33);
    }

    // Step i of a chain draws from an Rng seeded with output i of this one.
    constexpr Rng rng() const noexcept { return Rng(hash()); }

    bool operator==(const PickKey&) const = default;
};

// The seeds of one experiment, all derived from a master.
struct ExperimentSeed {
    std::uint64_t master = 0;
    std::uint64_t data_shuffle = 0;
    std::uint64_t weight_init = 0;
    std::uint64_t dropout = 0;

    static constexpr ExperimentSeed from_master(std::uint64_t master = 42) noexcept {
        return {master, master * 6364136223846793005U, master * 1442695040888963407U,
                master * 2685821657736338717U};
    }
};

}  // namespace feedscope
