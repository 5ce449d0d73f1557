#pragma once
#include <functional>
#include <vector>

#include "feedscope/run/checksummed_rows.h"

namespace feedscope {

// What is set aside when a script is given a batch, to be recorded once its step has ended on the device.
struct Delivery {
    BatchTrace trace;
    std::vector<ChecksumRow> checksum_rows;
    std::vector<ChecksumRecord> checksums;  // that a watched loader's workers have taken
    // If set, it makes the thumbnails, on the session's thread.
    std::function<std::vector<ViewRecord>()> views;
};

// Spaces out the snapshots of a script's batches: a second apart at first, and later up to ten, because they
// take time from a job that may run for days.
class SnapshotClock {
public:
    static constexpr std::int64_t kRowsPerSnapshot = 8;

    bool is_due();

private:
    Nanoseconds first_ = 0;
    Nanoseconds next_ = 0;
};

// Records without thumbnails, of the batch's first rows.
std::vector<ViewRecord> first_views(std::int64_t step, std::span<const PickKey> keys,
                                    const BatchTrace& trace);

}  // namespace feedscope
