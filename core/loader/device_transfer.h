#pragma once
#include <unordered_map>
#include <vector>

#include "feedscope/loader/batch_job.h"

namespace feedscope {

// Finishes batches on a device with its own memory: uploads the staged samples, runs the steps on them and
// on the VRAM pool's hits, then fills the pool's slots. Jobs come in schedule order from one thread, and the
// side stream keeps that order, so no slot is overwritten before its last reader.
class DeviceTransfer {
public:
    // Its arguments must outlive it.
    DeviceTransfer(const Recipe& recipe, Device& device) : recipe_(recipe), device_(device) {}

    // Settles the job's failures, and returns once the batch is complete on the device.
    void finish(BatchJob& job);

private:
    struct Work;

    void pass_on_failures(BatchJob& job);
    std::vector<const std::byte*> locate_samples(const BatchJob& job, const std::byte* uploaded,
                                                 Work& work) const;
    void plan_field(const BatchJob& job, std::size_t field, const std::vector<const std::byte*>& samples,
                    Work& work);
    void run(BatchJob& job, const Memory& uploaded, Work& work, Span& span);

    const Recipe& recipe_;
    Device& device_;
    // Slots whose fill failed. A pick that was planned as a hit on one fails in the same way.
    std::unordered_map<std::uint32_t, std::exception_ptr> failed_slots_;
    std::vector<Pass> passes_;
};

}  // namespace feedscope
