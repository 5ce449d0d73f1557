#pragma once
#include <optional>

#include "feedscope/script/delivery.h"

// Turns what was measured around a PyTorch DataLoader into the records of our own.
namespace feedscope {

// A thread's time over some work.
struct WorkTime {
    Nanoseconds wall = 0;
    Nanoseconds cpu = 0;
};

// The making of one batch, by the host's monotonic clock, which all its processes share.
struct Fetch {
    std::int32_t worker = 0;
    Nanoseconds start = 0;
    std::vector<std::int64_t> samples;
    std::vector<Nanoseconds> sample_times;  // one for each
    WorkTime read;
    WorkTime transform;
    WorkTime collate;
    Nanoseconds queued = 0;  // of all three, ready without a core
    Nanoseconds pin_start = 0;
    Nanoseconds pin_end = 0;

    // Of the training loop.
    Nanoseconds asked = 0;
    Nanoseconds delivered = 0;
    std::int32_t ready_when_asked = 0;
    std::int64_t duplicates = 0;
};

// What follows from the settings that a DataLoader shares with ours. The rest is the caller's to fill in.
RunInfo describe_watched(Pipeline shared, const std::string& script);

class WatchedBatches {
public:
    using OriginOf = std::function<std::string(std::int64_t sample)>;
    // Copies of some rows, readable once the step has ended: of each field that has a row for each sample, or
    // only of the one to show. There may be none.
    using RowsOf =
        std::function<std::vector<StridedArray>(std::int64_t first, std::int64_t count, bool only_shown)>;

    explicit WatchedBatches(const RunInfo& info);

    // Neither function is kept.
    Delivery snapshot(const Fetch& fetch, const RowsOf& rows_of, std::int64_t step, std::int64_t epoch,
                      const OriginOf& origin_of);

private:
    BatchTrace trace_of(const Fetch& fetch) const;

    RunInfo info_;
    ChecksummedRows checksummed_;
    SnapshotClock snapshots_;
};

}  // namespace feedscope
