#pragma once
#include <vector>

#include "feedscope/prefetch/read_ahead.h"
#include "feedscope/prefetch/row_stager.h"

namespace feedscope {

// The part of making a batch that must happen in schedule order, on one thread at a time.
// Its arguments must outlive it.
class BatchPlanner {
public:
    BatchPlanner(const Recipe& recipe, const Schedule& schedule, Tiers& tiers, Device& device,
                 const GuardSettings& guards, const CachedSource* cached, Trust trust, ReadAhead& read_ahead,
                 bool keeps_encoded);

    // Gives the job its keys. True if workers must measure some of its pictures before it can be planned.
    bool open(BatchJob& job);

    // Claims a slot or a source read for each row, chooses the guards' probes, and allocates the memory
    // that the workers fill.
    void plan(BatchJob& job);

    // For a job that will not be delivered and did not run to its end. No worker may be running.
    void abandon(const BatchJob& job);

    // The next job to be planned is not the one after the last.
    void seek(std::uint64_t epoch, std::int64_t step);
    void forget_extents();

private:
    void choose_cached_row(BatchJob& job);
    void choose_probes(BatchJob& job);

    const Recipe& recipe_;
    const Schedule& schedule_;
    Tiers& tiers_;
    Device& device_;
    GuardSettings guards_;
    const CachedSource* cached_;  // may be null
    Trust trust_;
    ReadAhead& read_ahead_;
    RowStager stager_;
    std::int64_t batches_ = 0;  // planned so far
    std::int64_t source_reads_ = 0;
    std::int64_t next_read_twice_ = 0;
    std::int64_t next_probed_batch_ = 0;
    std::optional<std::uint64_t> reread_epoch_;
    std::int64_t hits_until_reread_ = 0;
    std::vector<Extent> extents_;             // by sample; empty where no size is needed before reading
    std::vector<std::int64_t> stored_bytes_;  // by sample; empty unless the tiers keep samples encoded
};

}  // namespace feedscope
