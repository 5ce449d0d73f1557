#pragma once
#include <exception>
#include <memory>
#include <vector>

#include "feedscope/loader/recipe.h"
#include "feedscope/tier/tiers.h"
#include "feedscope/trace/batch_trace.h"

namespace feedscope {

class Batch;

struct JobRow {
    Claim claim;
    Extent extent;                    // zero until known
    std::int64_t staging_offset = 0;  // where the stored sample is put to cross to the device
    std::exception_ptr failure;
};

// What the guards look at in this batch; in most, nothing.
struct Probes {
    static constexpr std::int64_t kNone = -1;

    std::int64_t row_read_twice = kNone;
    bool tries_transform = false;
    std::int64_t reference_row = kNone;
    // From the worker that fills that row: its key, and what each field must hold.
    PickKey reference_key;
    std::vector<std::vector<std::byte>> reference;
};

// One batch on its way through the loader. At any time it belongs to one thread, or to workers that each
// have their own rows and span.
struct BatchJob {
    std::uint64_t epoch = 0;
    std::int64_t step = 0;
    // If it has any, the job only puts these samples in a tier, ahead of that step. It has no outputs.
    std::int64_t first_loaded = 0;
    std::int64_t loaded = 0;

    std::vector<PickKey> keys;
    std::vector<JobRow> rows;
    std::vector<Memory> outputs;  // per field, on the device
    Memory staging;
    std::int64_t staging_bytes = 0;
    BatchTrace trace;
    Probes probes;
    bool spills = false;           // a sample found no place in the device's own tier
    std::shared_ptr<Batch> batch;  // if a worker has finished it already
    std::exception_ptr failure;    // reaches the caller in place of the batch

    bool only_loads() const noexcept { return loaded > 0; }

    // Once the rows are filled: a failed row either fails the batch or, if it may be skipped, is listed.
    void settle_failures(const Recipe& recipe);

    // Removes the skipped rows from the keys and the trace.
    void forget_skipped_rows();
};

}  // namespace feedscope
