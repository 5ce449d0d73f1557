#pragma once
#include <algorithm>
#include <cstdint>

#include "feedscope/base/clock.h"

namespace feedscope {

// The requests to a remote store that ended within some stretch of time.
struct Traffic {
    std::int64_t requests = 0;  // that were answered in full
    std::int64_t retries = 0;
    std::int64_t bytes = 0;  // of bodies, those of failed tries too
    // Summed over the answered requests: from sending one to its first byte, and from then to its last.
    Nanoseconds awaiting = 0;
    Nanoseconds receiving = 0;
    // Of their waits for a first byte; 0 without any.
    Nanoseconds quickest = 0;
    Nanoseconds slowest = 0;
    Nanoseconds busy = 0;  // the time in which any was in flight
    std::int64_t most_in_flight = 0;

    Traffic& operator+=(const Traffic& more) {
        return *this = {requests + more.requests,
                        retries + more.retries,
                        bytes + more.bytes,
                        awaiting + more.awaiting,
                        receiving + more.receiving,
                        requests == 0        ? more.quickest
                        : more.requests == 0 ? quickest
                                             : std::min(quickest, more.quickest),
                        std::max(slowest, more.slowest),
                        busy + more.busy,
                        std::max(most_in_flight, more.most_in_flight)};
    }
    // The extremes stay.
    Traffic without(const Traffic& part) const {
        Traffic rest = *this;
        for (const auto sum : {&Traffic::requests, &Traffic::retries, &Traffic::bytes, &Traffic::awaiting,
                               &Traffic::receiving, &Traffic::busy})
            rest.*sum -= part.*sum;
        return rest;
    }
    bool operator==(const Traffic&) const = default;
};

// A loader has at most so many requests in flight to one host.
inline constexpr std::int64_t kMostRequestsInFlight = 256;

}  // namespace feedscope
