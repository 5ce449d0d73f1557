#pragma once
#include <optional>
#include <string>

#include "feedscope/pipeline/pipeline_file.h"
#include "feedscope/session/session_reader.h"

// A run that puts a prediction to the test.
namespace feedscope {

class Predictor;

struct TrialPlan {
    Pipeline pipeline;
    PredictionRecord prediction;
};

// `pipeline` is that of `session`, which `predictor` has read. The trial has as many epochs as the session
// ran, but no more than fill about half a minute, and always two. Takes and throws as predict() does, and
// also for a budget that the machine did not have, and for a script's own loop.
TrialPlan plan_trial(const Predictor& predictor, const std::filesystem::path& session,
                     const Pipeline& pipeline, const Overrides& changes);

struct TrialRun {
    struct Outcome {
        Pace measured;
        double error = 0;        // of the predicted throughput, as a share of the measured; high is positive
        double share_error = 0;  // the largest of any tier's share, from 0 to 1
        std::string scope;       // of `measured`

        bool operator==(const Outcome&) const = default;
    };

    PredictionRecord predicted;
    std::optional<Outcome> outcome;  // by run_figures(); for a pipeline, once a warm epoch is whole
    bool is_live = false;
    bool is_watched = false;  // it has no tiers, and may be only a part of an epoch

    Overrides changes() const;
    // What was tried, and how far off the prediction was.
    std::string to_string() const;
    bool operator==(const TrialRun&) const = default;
};

// Empty for any other session.
std::optional<TrialRun> trial_of(const SessionReader& session);

}  // namespace feedscope
