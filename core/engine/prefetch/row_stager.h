#pragma once
#include "feedscope/prefetch/batch_job.h"

namespace feedscope {

// Gets rows ready for a device with its own memory: draws their passes, and puts what those read of each
// sample where it can be uploaded. One thread may use it. The recipe must outlive it.
class RowStager {
public:
    explicit RowStager(const Recipe& recipe) : recipe_(recipe) {}

    // For a job whose rows have their claims: gives each row its place, and allocates the staging.
    void lay_out(BatchJob& job, Device& device);

    // `sample` is as stored, or null for a VRAM hit.
    void stage(BatchJob& job, std::int64_t index, const std::byte* sample);

private:
    std::int64_t narrowed_size(const PickKey& key, Extent extent);

    const Recipe& recipe_;
    std::vector<Pass> passes_;
};

}  // namespace feedscope
