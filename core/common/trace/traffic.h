#pragma once
#include <algorithm>
#include <array>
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
    // Long stretches in which requests were open and no byte came: their number, and their parts of `busy`,
    // `awaiting` and `receiving`. Each counts where it ended.
    std::int64_t silences = 0;
    Nanoseconds silent = 0;
    Nanoseconds silent_awaiting = 0;
    Nanoseconds silent_receiving = 0;

    static constexpr auto sums() {
        return std::array{&Traffic::requests,        &Traffic::retries,   &Traffic::bytes,
                          &Traffic::awaiting,        &Traffic::receiving, &Traffic::busy,
                          &Traffic::silences,        &Traffic::silent,    &Traffic::silent_awaiting,
                          &Traffic::silent_receiving};
    }

    Traffic& operator+=(const Traffic& more) {
        if (more.requests > 0) quickest = requests == 0 ? more.quickest : std::min(quickest, more.quickest);
        slowest = std::max(slowest, more.slowest);
        most_in_flight = std::max(most_in_flight, more.most_in_flight);
        for (const auto sum : sums()) this->*sum += more.*sum;
        return *this;
    }
    // In these two, the extremes stay.
    Traffic without(const Traffic& part) const {
        Traffic rest = *this;
        for (const auto sum : sums()) rest.*sum = std::max<std::int64_t>(rest.*sum - part.*sum, 0);
        return rest;
    }
    Traffic without_silences() const {
        return without({.awaiting = silent_awaiting,
                        .receiving = silent_receiving,
                        .busy = silent,
                        .silences = silences,
                        .silent = silent,
                        .silent_awaiting = silent_awaiting,
                        .silent_receiving = silent_receiving});
    }
    bool operator==(const Traffic&) const = default;
};

// A loader has at most so many requests in flight to one host.
inline constexpr std::int64_t kMostRequestsInFlight = 256;

}  // namespace feedscope
