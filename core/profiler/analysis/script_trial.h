#pragma once
#include <filesystem>

#include "feedscope/trace/prediction.h"
#include "feedscope/verdict/verdict.h"

namespace feedscope {

// A short run of a watched script, with --set and --steps, that puts a piece of advice to the test.
struct ScriptTrialPlan {
    std::int64_t steps = 0;
    double predicted_s = 0;  // of those steps, without the script's start-up
    PredictionRecord prediction;
};

// `advice` is of the session's verdict. Throws SessionError.
ScriptTrialPlan plan_script_trial(const std::filesystem::path& session, const Advice& advice);

}  // namespace feedscope
