#pragma once
#include <functional>

#include "feedscope/base/run_control.h"
#include "feedscope/predict/tuning.h"

namespace feedscope {

struct TuneRequest {
    Pipeline pipeline;
    // Each is by default the pipeline's own budget or the usual one, whichever is larger.
    std::optional<Budget> memory;  // for the RAM cache and the batches in flight together
    std::optional<Budget> disk;
    std::function<void(const Trial&)> on_trial;
};

// Searches the budgets, policy, tiers.keep, workers and depth with the predictor, and confirms by short runs.
// No change alters what is delivered. Empty if it was stopped. Throws Error, as a run does.
std::optional<Tuning> tune(const TuneRequest& request, const RunControl& control);

}  // namespace feedscope
