#pragma once
#include <span>
#include <string>

#include "feedscope/chart/listing.h"
#include "feedscope/trace/records.h"

namespace feedscope {

// What is said of some requests to a remote store. Each is 0 without any.
struct TrafficFigures {
    explicit TrafficFigures(const Traffic& traffic);

    // The means over the answered requests.
    double first_byte_ms = 0;
    double body_ms = 0;
    // Over the time in which any was in flight.
    double in_flight = 0;
    double bytes_per_s = 0;
};

Traffic traffic_in(std::span<const EpochRecord> epochs);

// The first epoch, and the later ones together. It has no rows unless the source is remote.
Listing traffic_listing(std::span<const EpochRecord> epochs);

// "no byte came for 8.02 s", or "... for 14.1 s in all, in 2 stretches"
std::string describe_silences(const Traffic& traffic);
// "12.5 MiB/s"
std::string format_rate(double bytes_per_s);
// "1 retry", "2 retries"
std::string format_retries(std::int64_t count);

}  // namespace feedscope
