#pragma once
#include "feedscope/prefetch/data_size.h"
#include "feedscope/residency/tier.h"

namespace feedscope {

struct ModeChoice {
    LoaderMode mode = LoaderMode::Streaming;  // never Auto
    std::string reason;                       // completes "because ..."
};

// `tier` is the device's own memory, and `budget` is its budget.
// Asked for Resident, it reads the header of every local picture, and throws ConfigError unless all fit.
ModeChoice choose_mode(const LoaderSettings& settings, const Recipe& recipe, const Schedule& schedule,
                       DataSize& size, Tier tier, std::int64_t budget);

}  // namespace feedscope
