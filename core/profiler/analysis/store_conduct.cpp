#include "feedscope/analysis/store_conduct.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "feedscope/base/statistics.h"
#include "feedscope/history/traffic_figures.h"

namespace feedscope {
namespace {

constexpr double kTimesTheUsualRequest = 4;
constexpr double kTimesTheOthers = 10;
constexpr double kFewestHeldUp = 2.5;

// The shortest pauses double from 25 ms to 2.5 s, and an object may be wanted for the next epoch too.
double most_retries_of_one_object(double wait_ms) {
    return 2 * (8 + wait_ms / 2500);
}

// The mean request, without the one that was waited for.
double others_ms(const Traffic& traffic, double wait_ms) {
    if (traffic.requests < 2) return 0;
    return (to_ms(traffic.awaiting + traffic.receiving) - std::max(wait_ms, to_ms(traffic.slowest))) /
           static_cast<double>(traffic.requests - 1);
}

}  // namespace

StoreConduct store_conduct(double wait_ms, const Traffic& own, const Traffic& rest, bool is_of_shards) {
    if (own.retries == 0 && 2 * to_ms(own.busy) < wait_ms) return {};
    const TrafficFigures usual(rest.without_silences());
    const double usual_ms = usual.first_byte_ms + usual.body_ms;
    const bool was_silent = 2 * to_ms(own.silent) > wait_ms;
    if (!was_silent && wait_ms < kTimesTheUsualRequest * usual_ms) return {.was_as_usual = true};
    if (static_cast<double>(own.retries) > most_retries_of_one_object(wait_ms))
        return {.trouble = fmt::format("The store failed many requests, which took {}.",
                                       format_retries(own.retries))};
    if (was_silent) {
        const double open = ratio_of(own.silent_awaiting + own.silent_receiving, own.silent);
        if (open < kFewestHeldUp && !is_of_shards) return {};
        return {.trouble =
                    fmt::format("From the store, {}, with {} open.", describe_silences(own),
                                format_counted(std::max<std::int64_t>(std::llround(open), 1), "request"))};
    }

    const double request_ms = others_ms(own, wait_ms);
    const bool is_alone = kTimesTheOthers * request_ms < wait_ms;
    if (own.retries == 0 && (!is_alone || is_of_shards) &&
        2 * TrafficFigures(own).bytes_per_s >= usual.bytes_per_s)
        return {.was_as_usual = true};
    if (is_alone || request_ms < kTimesTheUsualRequest * usual_ms) {
        // A sample may wait for any of the shards that are downloaded with its own.
        return {.trouble = is_of_shards ? "A request for a shard was slow." : ""};
    }
    return {.trouble = fmt::format(
                "The store was slow: {} took about {} ms each, where one usually takes {} ms.",
                format_counted(own.requests, "request"), format_figure(request_ms), format_figure(usual_ms))};
}

}  // namespace feedscope
