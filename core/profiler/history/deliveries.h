#pragma once
#include <vector>

#include "feedscope/session/session_reader.h"

namespace feedscope {

// One row of one step, as it was recorded.
struct Delivery {
    PickKey key;
    std::int64_t step = 0;
    std::int64_t row = 0;
    PickTrace pick;

    bool operator==(const Delivery&) const = default;
};

// In order of row. Empty for a step whose details were not recorded.
std::vector<Delivery> deliveries_at(const SessionReader& session, std::int64_t step);

// In order of time, from `first_epoch` up to but not including `end_epoch`. It reads all picks of those
// epochs.
std::vector<Delivery> deliveries_of(const SessionReader& session, std::int64_t sample,
                                    std::int64_t first_epoch, std::int64_t end_epoch);

}  // namespace feedscope
