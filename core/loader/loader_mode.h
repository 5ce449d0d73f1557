#pragma once
#include "feedscope/loader/recipe.h"
#include "feedscope/pick/schedule.h"
#include "feedscope/residency/tier.h"

namespace feedscope {

struct ModeChoice {
    LoaderMode mode = LoaderMode::Streaming;  // never Auto
    std::string reason;                       // completes "because ..."
};

// `tier` is the device's own memory, and `budget` is its budget.
// Asked for Resident, it reads the header of every picture, and throws ConfigError unless all fit.
// Asked for Auto, it reads a few, so that a large folder starts at once.
ModeChoice choose_mode(const LoaderSettings& settings, const Recipe& recipe, const Schedule& schedule,
                       Tier tier, std::int64_t budget);

}  // namespace feedscope
