#pragma once
#include "feedscope/loader/data_loader.h"
#include "feedscope/models/workload.h"
#include "feedscope/run/runner.h"

namespace feedscope {

struct TrainRequest {
    std::int64_t epochs = 1;
    // Not owned. Null for the workload that the loader's settings name, by default none.
    Workload* model = nullptr;
    // As in a RunRequest.
    std::filesystem::path session;
    bool overwrite = false;
    std::function<void(const std::filesystem::path& session)> on_started;
    RunListener listener;
};

// run_pipeline() for a user's own dataset, sampler, transform and model: every guard watches, and the run is
// recorded as a session. Make the model before this call, so that the free VRAM is real.
RunOutcome train(const DataLoader::Builder& loader, const TrainRequest& request,
                 const RunControl& control = {});

}  // namespace feedscope
