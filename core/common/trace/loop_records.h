#pragma once
#include <cstdint>
#include <string>
#include <vector>

#include "feedscope/block/tensor_block.h"
#include "feedscope/pick/pick_key.h"
#include "feedscope/trace/identity.h"
#include "feedscope/trace/problem.h"
#include "feedscope/trace/records.h"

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
    std::string reason;    // why its batch was kept: "spike", "replay", or empty for a guard
    // Of a spike's: how many times larger its values are than the usual row's. 0 where that was not measured.
    double oddness = 0;
};

// A whole batch, exactly as it was delivered, because a guard fired, the loss spiked, or it was replayed.
struct KeptBatch {
    std::int64_t step = 0;
    std::vector<KeptRow> rows;
    // Named, with the one to look at first. Dimension 0 is the rows, unless a collate_fn chose otherwise.
    std::vector<TensorBlock> fields;

    bool is_in_order() const { return rows.empty() || rows.front().in_order; }
};

// A row to look at, as it was delivered or at a stage of its making. Its `key` has the sample.
struct Portrait {
    static constexpr std::int64_t kDelivered = 0;

    ViewRecord view;         // with a thumbnail only if it is a picture; without a checksum
    bool has_sample = true;  // if not, whose row it is cannot be told
    std::int64_t stage =
        kDelivered;     // or, from 1, its place in a strip: what went in, and then each transform's result
    std::string title;  // of a stage: "RandomResizedCrop"
};

// Of one field of the batches of some steps, which are all in one epoch.
struct FieldValues {
    std::int64_t epoch = 0;
    std::int64_t first_step = 0;
    std::int64_t last_step = 0;
    std::string name;  // its place in the batch: "0", "pixel_values", "1.boxes"
    std::string dtype;
    std::int64_t count = 0;   // of the finite values that were read, over which the rest is
    bool is_sampled = false;  // only some were read, from all over each batch
    double min = 0;
    double max = 0;
    double mean = 0;
    double std = 0;
};

// Of an epoch's token ids.
struct TokenCounts {
    std::int64_t epoch = 0;
    std::int64_t rows = 0;
    std::int64_t positions = 0;
    std::optional<std::int64_t> padding;  // empty if nothing says which positions are
    // Without a label for each position, these are 0.
    std::int64_t label_positions = 0;
    std::int64_t targets = 0;  // those that count in the loss
    std::int64_t rows_without_targets = 0;
};

// With its step's samples, all that is needed to make a batch again. docs/sessions.md lays out the bytes.
struct ReplayRecord {
    std::int64_t step = 0;
    std::string recipe;
};

struct GeneratorState {
    std::int64_t id = 0;
    std::string state;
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
    std::vector<StackSample> stack_samples;
    std::vector<Portrait> portraits;
    std::vector<FieldValues> values;  // each replaces the one of its first step and name
    std::vector<TokenCounts> tokens;  // each replaces its epoch's
    std::vector<ReplayRecord> replays;
    std::vector<GeneratorState> generator_states;
    std::optional<Amendment> amendment;
    std::optional<std::optional<Stall>> stall;  // if it has changed
};

}  // namespace feedscope
