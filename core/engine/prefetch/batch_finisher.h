#pragma once
#include <atomic>

#include "feedscope/prefetch/array_batch.h"
#include "feedscope/prefetch/batch_job.h"
#include "feedscope/trace/loop_records.h"

namespace feedscope {

// Turns a job's filled memory into the caller's batch: mixes it if that is the host's, wraps it in arrays,
// compares the probed row with its reference, and runs the user's transform. Any thread may call it. On a
// device with its own memory that must be the caller's, whose stream the batch passes to.
class BatchFinisher {
public:
    // The references must outlive it. `transform` may be empty.
    BatchFinisher(const Recipe& recipe, Device& device, ArrayTransform transform, double tolerance)
        : recipe_(recipe), device_(device), transform_(std::move(transform)), tolerance_(tolerance) {}

    bool has_transform() const noexcept { return transform_ != nullptr; }

    // The trace stays with the job. Throws what the transform does, or LayoutError if it breaks its contract.
    ArrayBatch finish(BatchJob& job, int worker) const;

    // Adds the CPU time of the host's mixes to the other transforms', for as many rows as were timed of
    // those.
    void add_mix_time(std::vector<TransformRecord>& times) const;

private:
    StridedArray array_of(std::size_t field, const ArrayType& row, std::int64_t rows, Memory memory) const;
    void compare_with_reference(const ArrayBatch& batch, BatchJob& job) const;
    void compare_with_trial(const ArrayBatch& batch, const std::vector<StridedArray>& trial,
                            BatchJob& job) const;

    const Recipe& recipe_;
    Device& device_;
    ArrayTransform transform_;
    double tolerance_;
    mutable std::atomic<std::int64_t> mixed_rows_ = 0;
    mutable std::atomic<Nanoseconds> mix_time_ = 0;
};

// Replaces the fields with the transform's, naming any that it adds by their position. Throws as above.
void apply_transform(const ArrayTransform& transform, ArrayBatch& batch);

}  // namespace feedscope
