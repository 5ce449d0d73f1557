#pragma once
#include "feedscope/run/loop_model.h"
#include "feedscope/run/runner.h"

namespace feedscope {

struct LoopRequest {
    std::int64_t epochs = 1;
    LoopModel* model = nullptr;  // not owned; null for the one that the settings name
    // As in a RunRequest.
    std::filesystem::path session;
    bool overwrite = false;
    std::function<void(const std::filesystem::path& session)> on_started;
    RunListener listener;
    std::optional<PredictionRecord> prediction;
};

// run_pipeline() for any data. Opening that counts in the set-up, and comes after the request has been
// checked.
RunOutcome run_loop(const std::function<LoaderParts()>& open, const LoopRequest& request,
                    const RunControl& control);

}  // namespace feedscope
