#pragma once
#include <optional>

#include "feedscope/session/session_reader.h"

namespace feedscope {

// How long an epoch of a watched DataLoader would take with other workers, in closed form. Times are
// milliseconds for one batch unless they say otherwise, and leave out waiting for a core.
// docs/performance.md has the method and its error.
struct WorkerModel {
    struct Outlook {
        double epoch_ms = 0;
        double wait_share = 0;
    };

    // Empty if the epoch has measured too little.
    static std::optional<WorkerModel> of(const SessionReader& session, const RunInfo& info,
                                         const EpochRecord& epoch, std::int64_t whole_steps);

    Outlook with(std::int64_t num_workers, bool persistent) const;
    // Whether, on average, the run's own workers make batches as quickly as the loop takes them.
    bool has_capacity() const;

    std::int64_t workers = 0;  // the run's own num_workers
    bool spawns = false;       // a new worker imports the script again
    double steps = 1;          // of an epoch
    double cores = 1;          // this rank's share
    double cores_used = 0;     // the share of them that the run was measured to use
    double batch_cpu = 0;
    double batch_asleep = 0;
    double step = 0;
    double step_cpu = 0;   // of all the training process's threads
    double receiving = 0;  // the loop's time for a batch that is ready
    double starting = 0;   // once an epoch, before any worker begins on a batch
};

}  // namespace feedscope
