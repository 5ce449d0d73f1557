#include "feedscope/predict/store_pace.h"

#include <algorithm>
#include <cmath>

#include "feedscope/history/traffic_figures.h"

namespace feedscope {

double StorePace::turn_of(double bytes) const {
    return fetched_share *
           std::max(requests_per_sample * request_time / kMostRequestsInFlight, bytes * byte_time);
}

StoreUpsets upsets_in(const SessionReader& session, std::span<const EpochRecord> epochs) {
    constexpr double kShortestOutageMs = 2000;
    constexpr std::int64_t kMostOutages = 256;
    constexpr double kNotableShare = 0.1;
    if (!epochs.front().traffic) return {};
    const std::vector<StepRecord> waits = session.longest_waits(kShortestOutageMs, kMostOutages);
    StoreUpsets upsets;
    for (const EpochRecord& epoch : epochs) {
        const Traffic traffic = epoch.traffic.value_or(Traffic());
        double failing = 0;
        for (const StepRecord& step : waits) {
            if (traffic.retries > 0 && step.epoch == epoch.epoch && step.held_by == Stage::Read &&
                !step.paused)
                failing += step.wait_ms / 1000;
        }
        const double seconds = std::max(failing, to_seconds(traffic.silent));
        if (std::min(seconds, epoch.wait_share * epoch.seconds) > kNotableShare * epoch.seconds) {
            upsets.seconds += seconds;
            upsets.are_in_warm_epoch |= epoch.first_step > 0;
        } else {
            upsets.telling.push_back(epoch);
            upsets.are_accidents |= 8 * traffic.requests > epoch.picks();
        }
    }
    if (!upsets.are_accidents) upsets.telling.assign(epochs.begin(), epochs.end());
    return upsets;
}

std::optional<StorePace> measure_store(const SessionReader& session, const RunInfo& info,
                                       std::span<const EpochRecord> epochs, double stored_bytes) {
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
    for (std::size_t back = 0; back < judged && met.limit == StoreLimit::None; ++back)
        met = store_wait(session, info, epochs.first(back + 1 == judged ? 1 : epochs.size() - back));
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
