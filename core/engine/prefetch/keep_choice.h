#pragma once
#include "feedscope/prefetch/data_size.h"
#include "feedscope/trace/traffic.h"

namespace feedscope {

struct KeepChoice {
    bool is_encoded = false;
    std::string reason;  // empty where there was nothing to choose
    Traffic traffic;     // taken from the store, to learn what a fetch costs
};

// Whether the planner's tiers keep samples as they are stored. `stored` is null if they cannot. Where it has
// to, it fetches and decodes a few samples. Throws ConfigError.
KeepChoice choose_keep(const Pipeline& settings, const Recipe& recipe, const StoredSamples* stored,
                       DataSize& size, const PerTier<std::int64_t>& budgets);

}  // namespace feedscope
