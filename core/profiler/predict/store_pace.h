#pragma once
#include <optional>

#include "feedscope/session/session_reader.h"
#include "feedscope/verdict/store_limit.h"

namespace feedscope {

// How quickly a remote store gives samples. Times are in nanoseconds.
struct StorePace {
    double fetched_share = 1;  // of the reads from the source; the rest are of copies on disk
    double requests_per_sample = 1;
    double request_time = 0;              // while nothing else is in its way
    double byte_time = 0;                 // for all requests together; 0 if no such limit showed
    double cpu = 0;                       // for each sample
    StoreLimit limit = StoreLimit::None;  // what the run itself met

    // What a sample of this size adds to a long queue of them.
    double turn_of(double bytes) const;
};

// One or two silences or outages are no part of a store's pace.
struct StoreAccidents {
    double seconds = 0;  // 0 also if there were more
    std::int64_t last_epoch = -1;
    bool has_outage = false;
};
StoreAccidents accidents_in(const SessionReader& session, std::span<const EpochRecord> epochs);

// Empty unless samples were fetched one by one. `stored_bytes` is their mean size.
std::optional<StorePace> measure_store(const SessionReader& session, const RunInfo& info,
                                       std::span<const EpochRecord> epochs, double stored_bytes,
                                       const StoreAccidents& accidents);

}  // namespace feedscope
