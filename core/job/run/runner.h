#pragma once
#include <filesystem>
#include <functional>

#include "feedscope/base/run_control.h"
#include "feedscope/pipeline/pipeline.h"
#include "feedscope/trace/prediction.h"

namespace feedscope {

enum class RunEnd { Finished, StoppedByGuard, StoppedByUser };

struct RunOutcome {
    RunEnd end = RunEnd::Finished;
    std::filesystem::path session;
    std::filesystem::path report;  // written by the guard action "report"; otherwise empty
    // Why the session ends before the run did, as on a full disk; otherwise empty.
    std::string recording_failure;
};

// Either may be empty. Both may be called on another thread than the run's, and must not throw.
struct RunListener {
    // Of what should not wait for the end: a read that does not return, or a recording that has failed.
    std::function<void(const std::string& message)> on_warning;
    // The run was stopped, but is held in a read or a step. Its session has been finished without it, and
    // the run returns when it is let go.
    std::function<void(const RunOutcome& outcome)> on_left_behind;
};

struct RunRequest {
    Pipeline pipeline;
    std::filesystem::path session;  // empty: a new file in sessions_folder()
    bool overwrite = false;
    // Called on the run's thread as soon as the session can be opened.
    std::function<void(const std::filesystem::path& session)> on_started;
    std::optional<PredictionRecord> prediction;  // for the session to keep
    RunListener listener;
};

std::filesystem::path sessions_folder();

// Trains on the calling thread and returns once the session is one finished file.
// Throws Error: before on_started nothing has been written, and after it the session is left as "failed".
RunOutcome run_pipeline(const RunRequest& request, const RunControl& control);

}  // namespace feedscope
