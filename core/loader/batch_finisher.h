#pragma once
#include "feedscope/loader/batch.h"
#include "feedscope/loader/batch_job.h"
#include "feedscope/loader/data_set.h"

namespace feedscope {

// Turns a job's filled memory into the caller's Batch: wraps it in tensors, compares the probed row with its
// reference, and runs the user's transform. Any thread may call it. On a device with its own memory that must
// be the caller's, whose stream the batch passes to.
class BatchFinisher {
public:
    // The references must outlive it. `transform` may be empty.
    BatchFinisher(const Recipe& recipe, Device& device, Transform transform, double tolerance)
        : recipe_(recipe), device_(device), transform_(std::move(transform)), tolerance_(tolerance) {}

    bool has_transform() const noexcept { return transform_ != nullptr; }

    // The trace stays with the job. Throws what the transform does, or LayoutError if it breaks its contract.
    Batch finish(BatchJob& job, int worker) const;

private:
    void compare_with_reference(const Batch::Parts& parts, BatchJob& job) const;
    void compare_with_trial(const Batch::Parts& parts, const std::vector<at::Tensor>& trial,
                            BatchJob& job) const;

    const Recipe& recipe_;
    Device& device_;
    Transform transform_;
    double tolerance_;
};

// Replaces the tensors with the transform's, naming any that it adds by their position. Throws as above.
void apply_transform(const Transform& transform, Batch::Parts& parts);

}  // namespace feedscope
