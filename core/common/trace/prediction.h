#pragma once
#include <string>

#include "feedscope/residency/tier.h"

namespace feedscope {

// Of a run once its tiers are filled: over all epochs but the first.
struct Pace {
    double picks_per_s = 0;
    double wait_share = 0;   // 0 to 1
    PerTier<double> served;  // shares of the picks, from 0 to 1

    bool operator==(const Pace&) const = default;
};

// What was expected of a run that tries another session's pipeline with some changes.
struct PredictionRecord {
    std::string base_name;
    std::string base_file;
    std::string changes;  // as --set takes them, a line each
    Pace pace;

    bool operator==(const PredictionRecord&) const = default;
};

}  // namespace feedscope
