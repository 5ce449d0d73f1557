#pragma once
#include <optional>
#include <vector>

#include "feedscope/analysis/summary.h"

namespace feedscope {

// How fast a run went once its tiers were filled: over all epochs but the first, unless that is the only one.
struct WarmPace {
    std::vector<EpochRecord> epochs;  // those that count; none if no step was measured
    double picks_per_s = 0;
    double wait_share = 0;
    double hit_rate = 0;

    // The standard error of the pace, as a share of it, from how it varied over this many stretches of the
    // run.
    double relative_error = 0;
    std::int64_t stretches = 0;

    bool is_cold() const { return !epochs.empty() && epochs.front().epoch == 0; }
};

WarmPace warm_pace(const SessionReader& session, const Summary& summary);

struct Interval {
    double low = 0;
    double high = 0;
};

// The 95% interval of `second`'s pace over `first`'s. Empty if either has too few stretches to tell.
std::optional<Interval> speedup_interval(const WarmPace& first, const WarmPace& second);

}  // namespace feedscope
