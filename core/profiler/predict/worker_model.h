#pragma once
#include <optional>

#include "feedscope/predict/anchored_time.h"
#include "feedscope/session/session_reader.h"

namespace feedscope {

// How long an epoch of a watched DataLoader would take with other workers, by playing its own batches and
// steps again. Times are milliseconds for one batch unless they say otherwise, and leave out waiting for a
// core. docs/diagnosis.md has the method.
struct WorkerModel {
    // Empty if the epoch has measured too little.
    static std::optional<WorkerModel> of(const SessionReader& session, const RunInfo& info,
                                         const EpochRecord& epoch, std::int64_t whole_steps);

    // The whole epoch, anchored to what was measured.
    Duration with(std::int64_t num_workers, bool persistent) const;
    // The same with our loader's threads, if a batch takes them so much CPU time, and this share of the
    // samples is still read.
    Duration with_our_loader(double cpu, double read_share) const;
    // As if its slowest batch had been a usual one.
    WorkerModel without_straggler() const;
    // Whether, on average, the run's own workers make batches as quickly as the loop takes them.
    bool has_capacity() const;

    std::int64_t workers = 0;  // the run's own num_workers
    std::int64_t prefetch_factor = 2;
    bool persists = false;
    bool spawns = false;  // a new worker imports the script again
    // Without workers, torch's threads wait for each other's turn on a core, so their CPU time says nothing.
    bool threads_fight = false;
    double steps = 1;             // of an epoch
    double measured_ms = 0;       // of an epoch
    double wait_share = 0;        // as measured
    double cores = 1;             // this rank's share, without those that other programs take
    double cores_taken = 0;       // by other programs
    double cores_used = 0;        // the share of `cores` that the run was measured to use
    std::vector<double> batches;  // the making of each of the epoch's first
    double batch_cpu = 0;
    double batch_asleep = 0;
    double step = 0;
    double measured_step = 0;  // with its waiting for a core
    double step_cpu = 0;       // of all the training process's threads
    double receiving = 0;      // the loop's time for a batch that is ready
    double own_wait = 0;       // in the sampler and in wrappers, whatever the workers
    double sending = 0;        // what a batch costs a worker more than it costs the loop to make it itself
    double starting = 0;       // once an epoch, before any worker begins on a batch

private:
    Duration played(std::int64_t num_workers, bool persistent) const;
    double time_with_workers(std::int64_t num_workers) const;
};

}  // namespace feedscope
