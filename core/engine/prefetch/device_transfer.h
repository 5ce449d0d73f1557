#pragma once
#include <array>
#include <unordered_map>
#include <vector>

#include "feedscope/prefetch/batch_job.h"

namespace feedscope {

// Lets the kernels move 16 bytes at a time.
constexpr std::int64_t aligned_for_device(std::int64_t bytes) {
    return round_up(bytes, 16);
}

// Finishes batches on a device with its own memory: uploads the staged samples, runs the transforms on them
// and on the VRAM pool's hits, then fills the pool's slots. Jobs come in schedule order, and the kernels'
// stream keeps that order, so no slot is overwritten before its last reader.
//
// A batch goes in slices. One is uploaded while the kernels work on the one before, and what they need of the
// device's memory does not grow with the batch.
class DeviceTransfer {
public:
    // The most that a slice uploads, and that its kernels use between them, unless one row needs more.
    static constexpr std::int64_t kSliceBytes = 64 * kMiB;

    // Its arguments must outlive it.
    DeviceTransfer(const Recipe& recipe, Device& device) : recipe_(recipe), device_(device) {}

    // Settles the job's failures, allocates its outputs and queues its work, without waiting for the device.
    void queue(BatchJob& job);
    // For each job that was given to queue(), even if that threw. Afterwards any stream may read the batch.
    // It may be called on another thread.
    void await(BatchJob& job);

    // Lets go of the memory that it works in. No job may be between the two calls above.
    void release();

private:
    struct Slice;
    class Tables;

    struct Buffer {
        Memory memory;
        std::int64_t bytes = 0;
        std::shared_ptr<DeviceEvent> last_read;
    };

    void pass_on_failures(BatchJob& job);
    Slice slice_from(const BatchJob& job, std::size_t first_row, std::int64_t first_output) const;
    void queue_slice(BatchJob& job, const Slice& slice);
    std::byte* with_room(Buffer& buffer, std::int64_t bytes, Stream first_user);
    std::vector<const std::byte*> locate_samples(const BatchJob& job, const Slice& slice,
                                                 const std::byte* uploaded,
                                                 std::vector<CopyRow>& fills) const;
    void tabulate_field(const BatchJob& job, const Slice& slice, std::size_t field,
                        const std::vector<const std::byte*>& samples, Tables& tables) const;

    const Recipe& recipe_;
    Device& device_;
    // Slots whose fill failed. A pick that was planned as a hit on one fails in the same way.
    std::unordered_map<std::uint32_t, std::exception_ptr> failed_slots_;
    std::array<Buffer, 2> inbound_;  // taken in turn
    Buffer scratch_;
    Nanoseconds last_ended_ = 0;  // await()'s own
};

}  // namespace feedscope
