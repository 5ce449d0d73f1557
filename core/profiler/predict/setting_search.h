#pragma once
#include <string>
#include <vector>

#include "feedscope/predict/what_if.h"

// The values that are worth trying for the settings that change a run's pace and none of its bytes.
namespace feedscope {

inline constexpr double kAboutAsQuick = 0.97;
inline constexpr std::int64_t kMostWorkersTried = 256;

struct Knob {
    std::string key;                  // "loader.workers"
    std::vector<std::string> values;  // as --set takes them, the most frugal first
};

// No tier is offered more than its part of `most_bytes`.
std::vector<Knob> knobs_for(const Predictor& predictor, const PerTier<std::int64_t>& most_bytes,
                            std::int64_t most_queue_bytes);

// The estimate for `others` and the knob's most frugal value that is about as quick as its quickest.
Prediction best_turn(const Predictor& predictor, const Knob& knob, const Overrides& others = {});

// The prediction for `others` and then an advisable source.short_side, with its speed-up over `others` alone.
// That changes the pixels, so it is empty unless the gain is clear.
std::optional<Prediction> shrinking_gain(const Predictor& predictor, Overrides others = {});
// Of such a prediction: sentences on resolution and memory.
std::string price_of(const Predictor& predictor, const Prediction& shrunk);

// Rounded up to two digits of MiB or GiB, as a person would write it.
Budget round_budget(std::int64_t bytes);
// Rounded down to whole MiB, if it has any.
Budget budget_within(std::int64_t bytes);

}  // namespace feedscope
