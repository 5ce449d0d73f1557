#pragma once
#include <exception>
#include <memory>
#include <vector>

#include "feedscope/augment/kernels/kernel_rows.h"
#include "feedscope/prefetch/recipe.h"
#include "feedscope/tier/tiers.h"
#include "feedscope/trace/batch_trace.h"

namespace feedscope {

struct ArrayBatch;
class SampleFetch;

struct JobRow {
    Claim claim;
    Extent extent;  // zero until known
    std::exception_ptr failure;
    std::uint32_t stalled_us = 0;  // in learning its extent, if that hung; it counts as part of the read

    bool is_vram_hit() const noexcept {
        return claim.placement.is_hit() && claim.placement.tier == Tier::Vram;
    }
};

// How a row gets onto a device with its own memory.
struct DeviceRow {
    // Where its sample waits for the upload; it has no bytes there if it is a VRAM hit.
    std::size_t piece = 0;
    std::int64_t offset = 0;
    std::int64_t bytes = 0;
    bool is_narrowed = false;  // to what its crops read
    // The most that any of its passes needs.
    std::int64_t scratch_bytes = 0;
    std::int64_t between_bytes = 0;  // for a result that only the next pass reads
};

// What is queued on a device for some of a job's rows.
struct QueuedSlice {
    std::vector<Memory> in_use;
    // In the order in which they are passed.
    std::shared_ptr<DeviceEvent> upload_begun, uploaded, kernels_begun, augmented, done;
};

// A job's way through a device with its own memory.
struct DeviceWork {
    std::vector<DeviceRow> rows;
    std::vector<Memory> staging;  // in pieces
    std::int64_t staging_bytes = 0;
    // Row after row: each field's offset in the sample, and the passes without their pointers.
    std::vector<std::int64_t> field_offsets;
    std::vector<KernelRow> passes;

    std::vector<QueuedSlice> queued;
    Span span;
};

// What the guards look at in this batch; in most, nothing.
struct Probes {
    static constexpr std::int64_t kNone = -1;

    std::int64_t row_read_twice = kNone;
    bool tries_transform = false;
    std::int64_t reference_row = kNone;
    // From the worker that fills that row: its key, and what each field must hold.
    PickKey reference_key;
    bool reference_is_reread = false;  // the row is a VRAM hit, and the reference is of a new read
    std::vector<std::vector<std::byte>> reference;
    // For each field that a mix changes: that row and its partner before it, on the device.
    std::vector<Memory> unmixed;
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
    // By row, or else empty. A fetch is null where none is under way.
    std::vector<std::shared_ptr<SampleFetch>> fetches;
    std::vector<std::int64_t> stored_bytes;  // where the tiers keep samples encoded; known once the extent is
    std::vector<Memory> outputs;             // per field, on the device
    DeviceWork device;
    BatchTrace trace;
    Probes probes;
    bool spills = false;                // a sample found no place in the device's own tier
    std::shared_ptr<ArrayBatch> batch;  // if a worker has finished it already
    std::exception_ptr failure;         // reaches the caller in place of the batch

    bool only_loads() const noexcept { return loaded > 0; }

    // What decides the size of a row that varies, which has a batch to itself.
    Extent extent() const noexcept { return rows.empty() || rows[0].failure ? Extent() : rows[0].extent; }

    // Once the rows are filled: a failed row either fails the batch or, if it may be skipped, is listed.
    void settle_failures(const Recipe& recipe);

    // Removes the skipped rows from the keys and the trace.
    void forget_skipped_rows();
};

}  // namespace feedscope
