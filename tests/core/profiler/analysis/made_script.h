#pragma once
#include <filesystem>
#include <vector>

#include "feedscope/trace/findings.h"
#include "feedscope/trace/loop_records.h"
#include "feedscope/trace/records.h"

namespace feedscope::test {

using Order = std::vector<std::int64_t>;

// The first `count` numbers, shuffled by the seed.
Order shuffled(std::int64_t count, std::uint64_t seed);
// What DistributedSampler gives a rank of this order, padded with the first.
Order shard_of(Order order, std::int64_t rank, std::int64_t ranks);

// The session of a script's loop, whose steps take what they are told to. Times are milliseconds for a batch.
struct MadeScript {
    // Three shuffled epochs of a watched DataLoader on two cores.
    explicit MadeScript(std::int64_t samples = 400, std::int64_t num_workers = 2);

    // With a DistributedSampler on which set_epoch() is called, or not.
    MadeScript& as_rank(std::int64_t rank, std::int64_t ranks, bool sets_epoch = true);
    // Of a feedscope.Loader over synthetic data, with one worker and no tiers.
    MadeScript& with_our_loader();
    std::filesystem::path write(const std::filesystem::path& file) const;

    RunInfo info;
    std::vector<Order> epochs;
    std::int64_t first_epoch = 0;
    double wait = 0;
    double compute = 10;
    double sync = 0;  // within compute
    double step_cpu = 0;
    double starting = 0;  // of the workers, in each epoch's first wait
    double burst = 0;     // more waiting, at every tenth step
    double read_cpu = 1;
    double read_asleep = 0;
    double transform_cpu = 0;
    double handover = 0;     // from the worker to the loop
    double loop_queued = 0;  // ready without a core
    double straggler = 0;    // more reading and waiting, in each epoch's step 20
    std::optional<double> idle_cores;
    std::int64_t duplicates = 0;  // in each epoch
    LoopRecords loop;             // its pauses delay the steps after theirs
    Findings findings;
    RunStatus status = RunStatus::Finished;
    std::string message;
};

}  // namespace feedscope::test
