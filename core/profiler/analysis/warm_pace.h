#pragma once
#include <optional>
#include <span>
#include <vector>

#include "feedscope/analysis/summary.h"

namespace feedscope {

// What a comparison needs of a step.
struct PacedStep {
    std::int64_t step = 0;
    double start_s = 0;
    float wait_ms = 0;
    float compute_ms = 0;
    float loss = 0;  // NaN without one
    std::int32_t picks = 0;
    std::int32_t hits = 0;
    bool paused = false;
    float calibration_ns = 0;

    double seconds() const { return (wait_ms + compute_ms) / 1000.0; }
};

struct PaceStretch {
    double seconds = 0;
    double picks = 0;
    double calibration_sum = 0;
    double calibrations = 0;
};

// How fast a run went once its tiers were filled: over its warm epochs, or else over those that it has.
struct WarmPace {
    std::vector<EpochRecord> epochs;  // those that count; none if no step was measured
    double picks_per_s = 0;
    double wait_share = 0;
    double hit_rate = 0;

    std::vector<PaceStretch> stretches;  // of the run, whose differences tell its noise

    bool is_cold = false;  // it has no warm epoch
};

WarmPace warm_pace(const Summary& summary, std::span<const PacedStep> steps);

struct Interval {
    double low = 0;
    double high = 0;
};

// The 95% interval of `second`'s pace over `first`'s. Empty if either has too few stretches to tell.
std::optional<Interval> speedup_interval(const WarmPace& first, const WarmPace& second);

// The speed-up had the cores been equally quick in both runs.
struct LevelledSpeedup {
    double speedup = 1;
    Interval interval;
    double core_speed = 1;  // during the second run, over that during the first
};

// How far a run's pace follows its cores' speed is learnt from how both varied within the two runs. Empty if
// they have too few stretches with a calibration.
std::optional<LevelledSpeedup> levelled_speedup(const WarmPace& first, const WarmPace& second);

}  // namespace feedscope
