#include "feedscope/predict/store_pace.h"

#include <algorithm>
#include <cmath>

#include "feedscope/history/traffic_figures.h"

namespace feedscope {

double StorePace::turn_of(double bytes) const {
    return fetched_share *
           std::max(requests_per_sample * request_time / kMostRequestsInFlight, bytes * byte_time);
}

StoreAccidents accidents_in(const SessionReader& session, std::span<const EpochRecord> epochs) {
    constexpr std::int64_t kMost = 2;
    constexpr double kShortestOutageMs = 2000;
    const Traffic all = traffic_in(epochs);
    if (all.silences > kMost) return {};
    StoreAccidents silences{to_seconds(all.silent)};
    double reading_ms = 0;
    for (const EpochRecord& epoch : epochs) {
        reading_ms += epoch.wait_ms[Stage::Read];
        if (epoch.traffic && epoch.traffic->silences > 0) silences.last_epoch = epoch.epoch;
    }
    if (all.retries == 0) return silences;
    StoreAccidents outages{.last_epoch = silences.last_epoch, .has_outage = true};
    for (const StepRecord& step : session.longest_waits(kShortestOutageMs, kMost)) {
        if (step.held_by != Stage::Read || step.step == 0) continue;
        outages.seconds += step.wait_ms / 1000;
        outages.last_epoch = std::max(outages.last_epoch, step.epoch);
    }
    return 1000 * outages.seconds > reading_ms * 2 / 3 ? outages : silences;
}

std::optional<StorePace> measure_store(const SessionReader& session, const RunInfo& info,
                                       std::span<const EpochRecord> epochs, double stored_bytes,
                                       const StoreAccidents& accidents) {
    constexpr std::size_t kMostEpochsJudged = 4;  // the last ones, and the first
    // Busy cores make a first byte seem later than it is.
    constexpr double kLatestOverQuickest = 1.25;
    Traffic all;
    std::int64_t misses = 0;
    // The first epoch of shards downloads them whole.
    const bool skips_first =
        info.source_kind == "shards" && epochs.size() > 1 &&
        2 * epochs[0].traffic.value_or(Traffic()).requests < epochs[0].served[Tier::Source];
    for (const EpochRecord& epoch : epochs.subspan(skips_first ? 1 : 0)) {
        all += epoch.traffic.value_or(Traffic());
        misses += epoch.served[Tier::Source];
    }
    // Far fewer requests were for whole files, of which the loader then read its copy.
    if (all.requests == 0 || all.bytes == 0 || (skips_first ? 20 : 2) * all.requests < misses)
        return std::nullopt;

    if (accidents.seconds > 0) all = all.without_silences();
    StorePace pace;
    constexpr double kAboutAll = 0.8;  // since reading ahead moves some requests into the first epoch
    if (const double share = static_cast<double>(all.bytes) / (stored_bytes * static_cast<double>(misses));
        skips_first && share < kAboutAll)
        pace.fetched_share = share;
    pace.requests_per_sample = std::max(
        std::round(stored_bytes * static_cast<double>(all.requests) / static_cast<double>(all.bytes)), 1.0);
    // A limit shows only where the run met it.
    StoreWait met;
    const std::size_t judged = std::min(epochs.size(), kMostEpochsJudged);
    for (std::size_t back = 0; back < judged && met.limit == StoreLimit::None; ++back) {
        met = store_wait(session, info, epochs.first(back + 1 == judged ? 1 : epochs.size() - back));
        if (accidents.seconds == 0) continue;
        if (2 * to_ms(met.traffic.silent) > met.reading_ms ||
            (accidents.has_outage && met.traffic.retries > 0))
            met = {};
        met.reading_ms -= to_ms(met.traffic.silent);
        met.traffic = met.traffic.without_silences();
    }
    pace.limit = met.limit;
    // Nothing is in flight while requests back off.
    met.traffic.busy = std::max<Nanoseconds>(met.traffic.busy, std::llround(1e6 * met.reading_ms));
    const Traffic& traffic = met.limit == StoreLimit::None || met.traffic.requests <= 0 ? all : met.traffic;
    const TrafficFigures figures(traffic);
    const auto quickest = static_cast<double>(traffic.quickest);
    const bool is_narrow = pace.limit == StoreLimit::None ? figures.body_ms > figures.first_byte_ms
                                                          : pace.limit != StoreLimit::Latency;
    if (is_narrow && figures.bytes_per_s > 0) {
        pace.byte_time = 1e9 / figures.bytes_per_s;
        pace.request_time = quickest + stored_bytes * pace.byte_time;
    } else {
        const double first_byte = 1e6 * figures.first_byte_ms;
        pace.request_time =
            1e6 * figures.body_ms + (pace.limit == StoreLimit::Latency
                                         ? first_byte
                                         : std::min(first_byte, kLatestOverQuickest * quickest));
    }
    return pace;
}

}  // namespace feedscope
