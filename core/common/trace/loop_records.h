#pragma once
#include <cstdint>
#include <string>
#include <vector>

#include "feedscope/block/tensor_block.h"
#include "feedscope/pick/pick_key.h"
#include "feedscope/trace/identity.h"
#include "feedscope/trace/problem.h"

// What a session holds of a training loop that is the user's own. Steps and times count as in records.h.
namespace feedscope {

// A point of a curve. The loss of a step is not among them; it is in its StepRecord.
struct MetricRecord {
    std::int64_t step = 0;
    std::string name;
    double value = 0;  // may be NaN or infinite
};

// Time that belongs to no step and no epoch.
struct PauseRecord {
    std::int64_t step = 0;  // in which, or after which, it came
    double start_s = 0;
    double seconds = 0;
    // "validation", "checkpoint", "another loader", "between epochs", "long step", or the user's own word.
    std::string kind;
};

// One member of a Compose, summed over an epoch and all workers, by the wall clock.
struct TransformRecord {
    std::int64_t epoch = 0;
    std::int64_t position = 0;  // in the order in which they were first called
    std::string name;
    std::int64_t calls = 0;
    double ms = 0;
};

struct ProcessMemoryRecord {
    static constexpr std::int64_t kTrainingProcess = -1;

    double time_s = 0;
    std::int64_t epoch = 0;
    std::int64_t worker = 0;
    std::int64_t pid = 0;
    std::int64_t own_bytes = 0;    // in pages that no other process maps
    std::int64_t share_bytes = 0;  // with each shared page split among its users, so that these add up
};

struct KeptRow {
    std::int64_t step = 0;
    std::int64_t row = 0;
    PickKey key;
    std::string origin;
    bool in_order = true;  // if not, it is one of the batch's samples, but need not be that of this row
};

// A whole batch, exactly as it was delivered, because a guard fired and it cannot be made again.
struct KeptBatch {
    std::int64_t step = 0;
    std::vector<KeptRow> rows;
    // Named, with the one to look at first. Dimension 0 is the rows, unless a collate_fn chose otherwise.
    std::vector<TensorBlock> fields;

    bool is_in_order() const { return rows.empty() || rows.front().in_order; }
};

// What a script's loop shows of its loader only as it goes on. It replaces these of the RunInfo.
struct Amendment {
    std::string name;
    std::string role;
    std::int64_t steps_per_epoch = 0;
};

struct LoopRecords {
    std::vector<MetricRecord> metrics;
    std::vector<PauseRecord> pauses;
    std::vector<TransformRecord> transforms;  // each replaces the one of its epoch and position
    std::vector<ProcessMemoryRecord> memory;
    std::vector<KeptBatch> batches;
    std::vector<SampleIdentity> identities;
    std::vector<Problem> problems;  // those that cannot be worked out from the other records
    std::optional<Amendment> amendment;
};

}  // namespace feedscope
