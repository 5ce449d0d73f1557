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

// The epochs of which a store's silences or outages took a notable part.
struct StoreUpsets {
    double seconds = 0;
    // If an epoch that fetched had none, they are accidents, and `telling` is without their epochs. Otherwise
    // the run cannot tell the store's pace.
    bool are_accidents = false;
    bool are_in_warm_epoch = false;
    std::vector<EpochRecord> telling;
};
StoreUpsets upsets_in(const SessionReader& session, std::span<const EpochRecord> epochs);

// Empty unless samples were fetched one by one. `stored_bytes` is their mean size.
std::optional<StorePace> measure_store(const SessionReader& session, const RunInfo& info,
                                       std::span<const EpochRecord> epochs, double stored_bytes);

}  // namespace feedscope
