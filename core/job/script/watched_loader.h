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
    double busy_share = 0;   // of the worker's time since its batch before
    Nanoseconds pin_start = 0;
    Nanoseconds pin_end = 0;

    // Of the training loop.
    Nanoseconds asked = 0;
    Nanoseconds delivered = 0;
    Nanoseconds receiving_cpu = 0;  // between those two
    Nanoseconds sampling = 0;       // in the sampler
    Nanoseconds wrapping = 0;       // outside torch's own iterator
    Nanoseconds held_up = 0;  // of the handover, while its worker was in one long sample of a later batch
    std::int32_t ready_when_asked = 0;
};

// What follows from the settings that a DataLoader shares with ours. The rest is the caller's to fill in.
RunInfo describe_watched(Pipeline shared, const std::string& script);

// Gives a record its checksum and its thumbnail, and adds the array's dtype, shape and range to its facts,
// which are a JSON object. Any that it has already stay.
void portray(ViewRecord& view, const StridedArray& array);

class WatchedBatches {
public:
    using OriginOf = std::function<std::string(std::int64_t sample)>;

    explicit WatchedBatches(RunInfo info) : info_(std::move(info)) {}

    // Its step and epoch are set when it is recorded. The function is not kept.
    Delivery delivery_of(const Fetch& fetch, const OriginOf& origin_of) const;

    bool views_are_due() { return snapshots_.is_due(); }
    // `rows` are copies of its first, each of any shape, and readable once the step has ended.
    void add_views(Delivery& delivery, std::vector<StridedArray> rows, const std::vector<std::string>& facts,
                   const OriginOf& origin_of) const;

private:
    BatchTrace trace_of(const Fetch& fetch) const;

    RunInfo info_;
    SnapshotClock snapshots_;
};

}  // namespace feedscope
