#pragma once
#include "feedscope/loader/recipe.h"
#include "feedscope/pipeline/pipeline.h"
#include "feedscope/residency/tier.h"

namespace feedscope {

// What "auto" means on this machine, for this data.
struct LoaderSizing {
    std::int64_t workers = 0;
    std::int64_t depth = 0;
    std::int64_t prefetch_bytes = 0;  // about what the batches in flight take
};

// Throws ConfigError for counts below 1, or for batches in flight that cannot fit in memory.
LoaderSizing size_loader(const LoaderSettings& settings, const Recipe& recipe, std::int64_t largest_batch);

// Throws ConfigError unless the whole dataset fits in this tier. Reads the header of every picture.
void require_resident(const Recipe& recipe, Tier tier, std::int64_t budget);

}  // namespace feedscope
