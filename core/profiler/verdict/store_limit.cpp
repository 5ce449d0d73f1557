#include "feedscope/verdict/store_limit.h"

#include <fmt/format.h>

#include <algorithm>

#include "feedscope/base/units.h"
#include "feedscope/history/traffic_figures.h"
#include "feedscope/session/session_reader.h"

namespace feedscope {
namespace {

using PerLimit = EnumArray<StoreLimit, std::string_view, 5>;
constexpr PerLimit kStoreLimitNames{{"", "latency", "bandwidth", "throttling", "unknown"}};

// A batch waits for its slowest sample, so the back-off of a few holds up many.
constexpr double kNotableRetries = 0.02;
constexpr double kAlwaysBusy = 0.7;
constexpr double kNotableReading = 0.15;  // of the waiting
// A first byte this much later than the quickest has stood in some queue.
constexpr double kQueuedOverQuickest = 1.5;

// The thread that takes the answers waits for a core as the workers do, which lengthens both parts of a
// request.
bool were_cores_busy(const PerTask<Cost>& costs, double seconds) {
    Nanoseconds cpu = 0;
    Nanoseconds queued = 0;
    for (const Task task : {Task::Source, Task::Decode, Task::Row}) {
        cpu += costs[task].cpu;
        queued += costs[task].queued;
    }
    return queued > cpu && to_seconds(queued) > seconds / 4;
}

std::string why_the_store_is_slow(const StoreWait& wait) {
    const Traffic& traffic = wait.traffic;
    if (wait.is_silence) return describe_silences(traffic);
    const TrafficFigures figures(traffic.without_silences());
    switch (wait.limit) {
        case StoreLimit::Latency:
            return fmt::format("a request waits {} ms for its first byte, with {} in flight",
                               format_figure(figures.first_byte_ms), format_count(figures.in_flight));
        case StoreLimit::Bandwidth: return "it is used up at " + format_rate(figures.bytes_per_s);
        case StoreLimit::Throttling:
            if (wait.retries_of_run > 0)
                return fmt::format("after {}, the loader keeps only {} requests in flight",
                                   format_retries(wait.retries_of_run), format_count(figures.in_flight));
            return fmt::format("{} took {}", format_counted(traffic.requests, "request"),
                               format_retries(traffic.retries));
        default: return "cannot tell latency from bandwidth, at " + format_rate(figures.bytes_per_s);
    }
}

StoreLimit limit_shown_by(const Traffic& traffic, bool has_cores) {
    if (static_cast<double>(traffic.retries) >= kNotableRetries * static_cast<double>(traffic.requests))
        return StoreLimit::Throttling;
    const TrafficFigures figures(traffic);
    const double quickest_ms = to_ms(traffic.quickest);
    // On a full link, first bytes queue behind other requests' bodies.
    if (2 * figures.body_ms > figures.first_byte_ms)
        return has_cores && figures.body_ms > quickest_ms ? StoreLimit::Bandwidth : StoreLimit::Unknown;
    // With few in flight on average, the loop waits for stragglers.
    const bool is_full = 3 * figures.in_flight >= static_cast<double>(traffic.most_in_flight);
    return is_full && figures.first_byte_ms <= kQueuedOverQuickest * quickest_ms ? StoreLimit::Latency
                                                                                 : StoreLimit::Unknown;
}

}  // namespace

StoreWait store_wait(const RunInfo& info, std::span<const EpochRecord> epochs, const PerTask<Cost>& costs,
                     const Traffic& opening) {
    constexpr std::int64_t kTellingRequests = 4 * kMostRequestsInFlight;
    const EpochRecord& last = epochs.back();
    const double reading_ms = last.wait_ms[Stage::Read];
    if (!last.traffic || last.wait_share < kNegligibleWait || reading_ms <= 0) return {};
    // Answers come in waves, which the loop then awaits the decoding of. Quicker decoding would only wait
    // longer.
    const bool never_rests = to_seconds(last.traffic->busy) >= kAlwaysBusy * last.seconds &&
                             reading_ms >= kNotableReading * last.wait_ms.sum();
    if (!never_rests && reading_ms < std::ranges::max(last.wait_ms.values)) return {};
    StoreWait wait;
    Traffic& traffic = wait.traffic;
    std::size_t first = epochs.size();
    do {
        traffic += epochs[--first].traffic.value_or(Traffic());
        wait.reading_ms += epochs[first].wait_ms[Stage::Read];
    } while (first > 1 && traffic.requests < kTellingRequests);
    // Otherwise the reading is of the disk cache, or of a copy of the data.
    if (traffic.retries <= 0 && (traffic.requests <= 0 || 2 * to_ms(traffic.busy) < wait.reading_ms))
        return {};
    if (first == 1 && traffic.requests < kTellingRequests) {
        traffic += epochs[--first].traffic.value_or(Traffic());
        wait.reading_ms += epochs[first].wait_ms[Stage::Read];
    }
    if (first == 0 && epochs.front().first_step == 0) traffic = traffic.without(opening);
    if (traffic.requests + traffic.retries <= 0) return {};

    const Traffic all = traffic_in(epochs);
    traffic.quickest = all.quickest;
    wait.limit = limit_shown_by(traffic.without_silences(),
                                last.workers > info.cpus || !were_cores_busy(costs, last.seconds));
    // The loader halves its requests in flight when it is refused, and then seems to wait for latency.
    if (wait.limit == StoreLimit::Latency && all.retries > 0 &&
        2 * traffic.most_in_flight <= all.most_in_flight) {
        wait.limit = StoreLimit::Throttling;
        wait.retries_of_run = all.retries;
    }
    wait.is_silence = 2 * to_ms(traffic.silent) > wait.reading_ms;
    if (wait.is_silence) wait.limit = StoreLimit::Unknown;
    double picks = 0;
    double seconds = 0;
    for (const EpochRecord& epoch : epochs.subspan(std::max<std::size_t>(first, epochs.size() > 1 ? 1 : 0))) {
        picks += epoch.picks_per_s * epoch.seconds;
        seconds += epoch.seconds;
    }
    wait.picks_per_s = seconds > 0 ? picks / seconds : 0;
    wait.scope = first + 1 == epochs.size() ? fmt::format("epoch {}", last.epoch)
                                            : fmt::format("epochs {} to {}", epochs[first].epoch, last.epoch);
    return wait;
}

StoreWait store_wait(const SessionReader& session, const RunInfo& info, std::span<const EpochRecord> epochs) {
    const EpochRecord& last = epochs.back();
    if (!last.traffic) return {};
    const std::vector<StepTraffic> opening = session.traffic(0, 1);
    return store_wait(info, epochs, session.costs(last.epoch, last.epoch + 1),
                      opening.empty() ? Traffic() : opening.front().traffic);
}

std::string_view title_of(StoreLimit limit) {
    return PerLimit{{"", "the store's latency", "the store's bandwidth", "the store's throttling or failures",
                     "the store"}}[limit];
}

StoreLimit store_limit(const Verdict& verdict) {
    return static_cast<StoreLimit>(std::ranges::find(kStoreLimitNames.values, verdict.store) -
                                   kStoreLimitNames.values.begin());
}

void blame_the_store(const RunInfo& info, const EpochRecord& epoch, const StoreWait& wait, Verdict& verdict) {
    const auto& [limit, traffic, is_silence, retries_of_run, reading_ms, picks_per_s, scope] = wait;
    if (limit == StoreLimit::None || verdict.by_stage.empty()) return;
    verdict.cause = name_of(Stage::Read);
    verdict.cause_share = epoch.wait_ms[Stage::Read] / epoch.wait_ms.sum();
    const std::string start =
        info.workload == "none"
            ? fmt::format("With no model to feed, the loader delivers {} samples a second, limited by {}",
                          format_figure(picks_per_s), title_of(limit))
            : fmt::format("The model waits for data {} of the time, {} {}", rough_percent(epoch.wait_share),
                          2 * verdict.cause_share > 1 ? "because of" : "partly because of", title_of(limit));
    verdict.store = kStoreLimitNames[limit];
    verdict.headline = start + ".";
    verdict.text = fmt::format("{} ({} of the waiting): {}.", start, rough_percent(verdict.cause_share),
                               why_the_store_is_slow(wait));
    const TrafficFigures figures(traffic);
    verdict.detail += fmt::format(
        " In {} a request took {} ms to its first byte (the run's quickest {}, the slowest {}) and {} ms "
        "for its body, with up to {} in flight.{} More workers would not help.",
        scope, format_figure(figures.first_byte_ms), format_figure(to_ms(traffic.quickest)),
        format_figure(to_ms(traffic.slowest)), format_figure(figures.body_ms), traffic.most_in_flight,
        limit == StoreLimit::Unknown && !is_silence
            ? " A queue at the server or on a full link, a few slow answers and "
              "busy cores can all look like that."
            : "");
}

std::string_view remedy_for(StoreLimit limit) {
    return PerLimit{
        {"", "It takes room for the data in a tier, or a store that is nearer.",
         "It takes room for the data in a tier, smaller files, or a quicker link.",
         "It takes room for the data in a tier, shards in place of many small objects, or a higher "
         "limit at the store.",
         "It takes room for the data in a tier, or a quicker store."}}[limit];
}

}  // namespace feedscope
