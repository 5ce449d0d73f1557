#pragma once
#include <algorithm>

#include "feedscope/base/clock.h"
#include "feedscope/pipeline/pipeline.h"
#include "feedscope/residency/tier.h"

namespace feedscope {

// How far beyond the batches in flight a loader reads ahead, at most.
inline constexpr std::int64_t kReadAheadBytes = 256 * kMiB;
inline constexpr std::int64_t kMostPicksAhead = 4096;

// What `tiers.keep = "auto"` goes by. Sizes and times are a typical sample's.
struct KeepFacts {
    // Local storage that sleeps for less is quick, and the system's page cache keeps its files anyway.
    static constexpr Nanoseconds kSlowLocalFetch = 2'000'000;

    std::int64_t samples = 0;
    double decoded_bytes = 0;
    double stored_bytes = 0;
    PerTier<std::int64_t> budgets;
    Nanoseconds fetch = 0;  // 0 for quick local storage
    Nanoseconds decode = 0;

    bool pixels_fit() const noexcept {
        return decoded_bytes * static_cast<double>(samples) <=
               static_cast<double>(budgets[Tier::Vram] + budgets[Tier::Ram]);
    }

    // Of a pick in a warm epoch, in nanoseconds.
    double cost(Keep keep) const noexcept {
        constexpr double kDiskByte = 2;  // 500 MB/s
        constexpr double kMargin = 1.2;  // for sizes that are only estimated
        const bool is_encoded = keep == Keep::Encoded;
        const double bytes = is_encoded ? stored_bytes : decoded_bytes;
        const auto share = [&](std::int64_t budget) {
            return static_cast<double>(budget) / (kMargin * bytes * static_cast<double>(samples));
        };
        const double in_memory =
            std::min(share(budgets[Tier::Ram] + (is_encoded ? 0 : budgets[Tier::Vram])), 1.0);
        const double on_disk = std::min(share(budgets[Tier::Disk]), 1 - in_memory);
        const double fetched = 1 - in_memory - on_disk;
        return on_disk * bytes * kDiskByte + fetched * static_cast<double>(fetch) +
               (is_encoded ? 1 : fetched) * static_cast<double>(decode);
    }

    Keep choice() const noexcept {
        return !pixels_fit() && fetch > 0 && cost(Keep::Encoded) < cost(Keep::Decoded) ? Keep::Encoded
                                                                                       : Keep::Decoded;
    }
};

}  // namespace feedscope
