#pragma once
#include "feedscope/pick/schedule.h"
#include "feedscope/prefetch/recipe.h"
#include "feedscope/residency/tier.h"

namespace feedscope {

struct ModeChoice {
    LoaderMode mode = LoaderMode::Streaming;  // never Auto
    std::string reason;                       // completes "because ..."
};

// The size of the data as a tier keeps it. The first question reads the headers of a few pictures, so that a
// large folder starts at once. The recipe must outlive it.
class DataSize {
public:
    explicit DataSize(const Recipe& recipe) : recipe_(recipe) {}

    bool fits_in(std::int64_t budget);
    // One that holds all of it, padding included.
    std::int64_t ample_budget();
    std::string to_string();  // "the data (estimated at 2.10 GiB)"

private:
    std::int64_t sample_bytes();

    const Recipe& recipe_;
    std::optional<std::int64_t> sample_bytes_;
};

// `tier` is the device's own memory, and `budget` is its budget.
// Asked for Resident, it reads the header of every picture, and throws ConfigError unless all fit.
ModeChoice choose_mode(const LoaderSettings& settings, const Recipe& recipe, const Schedule& schedule,
                       DataSize& size, Tier tier, std::int64_t budget);

}  // namespace feedscope
