#pragma once
#include <optional>
#include <span>
#include <vector>

#include "feedscope/analysis/summary.h"
#include "feedscope/history/run_figures.h"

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

// A run's figures, and how far they can be trusted.
struct WarmPace : RunFigures {
    std::vector<PaceStretch> stretches;  // of the run, whose differences tell its noise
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
