#pragma once
#include <optional>
#include <vector>

#include "feedscope/predict/what_if.h"

namespace feedscope {

struct Trial {
    Overrides changes;
    double predicted_picks_per_s = 0;
    double picks_per_s = 0;  // measured, in warm epochs
};

struct Tuning {
    std::vector<Trial> trials;  // the first is of the settings as they were, within the limits
    std::size_t best = 0;
    std::int64_t samples = 0;
    std::int64_t samples_tried = 0;  // budgets shrank with them
    std::int64_t memory_bytes = 0;   // the limit on the RAM cache and the batches in flight together
    double seconds = 0;
    // Of source.short_side, on top of the best trial. It changes the pixels, so it is neither tried nor
    // applied.
    struct Suggestion {
        std::string set;
        double speedup = 1;  // as predicted
        std::string price;
    };
    std::optional<Suggestion> suggestion;

    const Overrides& changes() const { return trials[best].changes; }
    double speedup() const { return trials[best].picks_per_s / trials.front().picks_per_s; }
};

}  // namespace feedscope
