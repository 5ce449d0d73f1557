#include "feedscope/verdict/slow_samples.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "feedscope/base/statistics.h"
#include "feedscope/chart/listing.h"
#include "feedscope/verdict/verdict.h"

namespace feedscope {
namespace {

constexpr std::int64_t kMostPicksRead = 1 << 17;
constexpr double kTimesTheMedian = 10;
// One slow read may be a thread that lost its core, unless it is very slow.
constexpr double kSlowTwiceMs = 2;
constexpr double kSlowOnceMs = 50;
constexpr std::size_t kMostNamed = 3;
constexpr std::size_t kFewestLongWaits = 3;
constexpr double kNotableShare = 0.1;

struct Reads {
    std::int64_t sample = 0;
    double least_ms = 0;
    std::vector<std::int64_t> steps;
    double total_ms = 0;
};

std::vector<Reads> reads_in(const SessionReader& session, std::int64_t first, std::int64_t end) {
    std::vector<Reads> reads;
    std::unordered_map<std::int64_t, std::size_t> places;
    // A remote sample is waited for because it is next, which says nothing of it.
    const bool is_remote = session.has_traffic();
    session.for_each_picks(first, end, [&](std::int64_t step, const std::vector<PickTrace>& picks) {
        for (const PickTrace& pick : picks) {
            if (pick.served != Tier::Source) continue;
            const double ms = static_cast<double>(is_remote ? pick.decode_us : pick.source_us()) / 1000;
            const auto [place, is_new] = places.try_emplace(pick.sample, reads.size());
            Reads& own = is_new ? reads.emplace_back(Reads{pick.sample, ms}) : reads[place->second];
            own.least_ms = std::min(own.least_ms, ms);
            own.total_ms += ms;
            if (ms >= kSlowTwiceMs) own.steps.push_back(step);
        }
    });
    return reads;
}

// The hundredth of the steps that waited longest.
std::vector<StepRecord> longest_waits(std::vector<StepRecord> steps) {
    std::erase_if(steps, [](const StepRecord& step) { return step.paused || step.step == 0; });
    std::ranges::sort(steps, std::greater(), &StepRecord::wait_ms);
    const double usual_ms = steps.empty() ? 0 : steps[steps.size() / 2].wait_ms;
    steps.resize(std::min(steps.size(), std::max(steps.size() / 100, kFewestLongWaits)));
    std::erase_if(steps, [&](const StepRecord& step) { return step.wait_ms < 2 * usual_ms + kSlowTwiceMs; });
    return steps;
}

std::string names_of(const std::vector<Reads>& slow, const SessionReader& session, const RunInfo& info) {
    std::vector<std::string> names;
    for (const Reads& each : std::span(slow).first(std::min(slow.size(), kMostNamed))) {
        const std::string origin = short_origin(session.origin(each.sample), info.source_path);
        names.push_back(fmt::format("{} ({} ms)",
                                    origin.empty() ? fmt::format("sample {}", each.sample) : origin,
                                    format_figure(each.least_ms)));
    }
    return fmt::format("{}{}", fmt::join(names, ", "), slow.size() > kMostNamed ? " and others" : "");
}

}  // namespace

std::string note_on_slow_samples(const SessionReader& session, const RunInfo& info,
                                 const EpochRecord& epoch) {
    if (epoch.served[Tier::Source] == 0 || !info.offers().indices) return {};
    const std::int64_t end = epoch.first_step + epoch.steps;
    const std::int64_t first =
        std::max<std::int64_t>(end - kMostPicksRead / std::max<std::int64_t>(info.batch_size, 8), 0);
    std::vector<Reads> reads = reads_in(session, first, end);
    if (reads.empty()) return {};

    std::vector<double> times_ms;
    double all_ms = 0;
    for (const Reads& each : reads) all_ms += times_ms.emplace_back(each.least_ms);
    const double median_ms = percentile(times_ms, 50);
    // One sample that hung once has taken the time, so those that are always slow would be blamed wrongly.
    double total_ms = 0;
    for (const Reads& each : reads) total_ms += each.total_ms;
    const Reads& costliest = *std::ranges::max_element(reads, {}, &Reads::total_ms);
    if (costliest.total_ms > total_ms / 2 && costliest.least_ms < kTimesTheMedian * median_ms) return {};
    std::erase_if(reads, [&](const Reads& each) {
        return each.least_ms <
               std::max(kTimesTheMedian * median_ms, each.steps.size() > 1 ? kSlowTwiceMs : kSlowOnceMs);
    });
    if (reads.empty()) return {};
    std::ranges::sort(reads, std::greater(), &Reads::least_ms);

    double slow_ms = 0;
    std::unordered_set<std::int64_t> their_steps;
    for (const Reads& each : reads) {
        slow_ms += each.least_ms;
        their_steps.insert(each.steps.begin(), each.steps.end());
    }
    const std::vector<StepRecord> waits = longest_waits(session.steps(first, end - first));
    const auto explained =
        std::ranges::count_if(waits, [&](const StepRecord& step) { return their_steps.contains(step.step); });
    const bool explains_waits = 2 * explained > std::ssize(waits);
    if (!explains_waits && slow_ms < kNotableShare * all_ms) return {};

    const bool is_one = reads.size() == 1;
    return fmt::format("{} {} {} of the time {}{}: {}, where the median is {} ms.",
                       format_counted(std::ssize(reads), "sample"), is_one ? "takes" : "take",
                       rough_percent(slow_ms / all_ms),
                       info.is_watched() ? "in __getitem__" : "at the source",
                       explains_waits ? fmt::format(", and {} behind {} of the {} longest waits",
                                                    is_one ? "is" : "are", explained, waits.size())
                                      : "",
                       names_of(reads, session, info), format_figure(median_ms));
}

}  // namespace feedscope
