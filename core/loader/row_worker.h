#pragma once
#include <atomic>
#include <string>
#include <utility>
#include <vector>

#include "feedscope/augment/cpu_kernels.h"
#include "feedscope/loader/batch_job.h"

namespace feedscope {

// One worker thread's way of moving bytes, with its own scratch memory. A row that fails keeps its
// exception; the other rows go on.
class RowWorker {
public:
    struct Shared {
        const Recipe& recipe;
        const DiskStage* disk;
        bool stages_for_device;  // rows are staged as stored, and the device runs their steps
        const std::atomic<bool>& cancelled;
    };

    explicit RowWorker(const Shared& shared) : shared_(shared) {}

    // Both work on `span.rows` rows from `first`, and record their times in `span`.
    void measure(BatchJob& job, std::int64_t first, Span& span) const;
    void fill(BatchJob& job, std::int64_t first, Span& span);

    // What went wrong with the disk stage since the last call; usually empty.
    std::string take_disk_trouble() { return std::exchange(disk_trouble_, {}); }

private:
    void fill_row(BatchJob& job, std::int64_t index, Span& span);
    bool await_turn(const Claim& claim);
    const std::byte* read_slot(const JobRow& row, Span& span);
    const std::byte* read_source(std::int64_t sample, JobRow& row, PickTrace& pick, Span& span);
    bool fill_slot(const JobRow& row, const std::byte* sample, Span& span);
    void deliver(BatchJob& job, std::int64_t index, const std::byte* sample);

    Shared shared_;
    SampleBuffer buffer_;
    std::vector<Pass> passes_;
    KernelScratch scratch_;
    Nanoseconds stalled_ = 0;
    std::string disk_trouble_;
};

// Moves the rows of a batch in host memory up over its skipped ones.
void close_gaps(BatchJob& job, const Recipe& recipe);

}  // namespace feedscope
