#pragma once
#include <exception>
#include <memory>
#include <vector>

#include "feedscope/loader/recipe.h"
#include "feedscope/tier/tiers.h"
#include "feedscope/trace/batch_trace.h"

namespace feedscope {

struct JobRow {
    Claim claim;
    Extent extent;                    // zero until known
    std::int64_t staging_offset = 0;  // where the stored sample is put to cross to the device
    std::exception_ptr failure;
};

// One batch on its way through the loader. At any time it belongs to one thread, or to workers that each
// have their own rows and span.
struct BatchJob {
    std::uint64_t epoch = 0;
    std::int64_t step = 0;

    std::vector<PickKey> keys;
    std::vector<JobRow> rows;
    std::vector<Memory> outputs;  // per field, on the device
    Memory staging;
    std::int64_t staging_bytes = 0;
    BatchTrace trace;
    std::exception_ptr failure;  // reaches the caller in place of the batch

    // Once the rows are filled: a failed row either fails the batch or, if it may be skipped, is listed.
    void settle_failures(const Recipe& recipe);

    // Removes the skipped rows from the keys and the trace.
    void forget_skipped_rows();
};

}  // namespace feedscope
