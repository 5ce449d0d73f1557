#include "feedscope/autotune/autotuner.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace feedscope {
namespace {

// The depth starts as deep as the first amount of memory allows, and may grow into the second.
constexpr std::int64_t kFirstQueueBytes = 160 * kMiB;
constexpr std::int64_t kMostQueueBytes = 512 * kMiB;
constexpr std::int64_t kShallowest = 3;
constexpr std::int64_t kFirstDepthWithFewWorkers = 8;
constexpr std::int64_t kDeepest = 64;
constexpr std::int64_t kMostWorkersWithFewCores = 32;

constexpr Nanoseconds kShortestWindow = 50'000'000;
constexpr std::int64_t kFewestBatches = 2;
constexpr Nanoseconds kPatienceWithSurplus = 2'000'000'000;

constexpr double kNotableWait = 0.03;
constexpr double kNotableSleep = 0.2;
constexpr double kIdleBelow = 0.6;
// Reads do not end in turn, so filling the cores takes more workers than their mean says.
constexpr double kHeadroom = 1.25;

double share(Nanoseconds part, Nanoseconds whole) {
    return static_cast<double>(part) / static_cast<double>(std::max<Nanoseconds>(whole, 1));
}

std::int64_t first_depth(std::int64_t workers, std::int64_t batch_bytes) {
    return std::clamp(kFirstQueueBytes / batch_bytes, kShallowest,
                      std::max(kFirstDepthWithFewWorkers, 2 * workers));
}

}  // namespace

Autotuner::Autotuner(const LoaderSettings& settings, const Room& room)
    : workers_(settings.workers.value_or(room.cores)),
      fewest_workers_(workers_),
      most_workers_(settings.workers.value_or(std::max(kMostWorkersWithFewCores, 4 * room.cores))),
      depth_(settings.prefetch.value_or(first_depth(workers_, room.batch_bytes))),
      deepest_(settings.prefetch.value_or(std::max(
          depth_, std::min(kDeepest, std::min(kMostQueueBytes, room.spare_bytes / 8) / room.batch_bytes)))) {}

std::optional<Autotuner::Change> Autotuner::observe(Nanoseconds asked, Nanoseconds delivered,
                                                    const Effort& effort) {
    // The first batch is always waited for.
    if (!window_) {
        window_ = Window{delivered, effort};
        return std::nullopt;
    }
    window_->waited += delivered - asked;
    const Nanoseconds length = delivered - window_->start;
    if (++window_->batches < kFewestBatches || length < kShortestWindow) return std::nullopt;

    const Effort& before = window_->effort;
    const Effort spent{effort.busy - before.busy, effort.cpu - before.cpu, effort.asleep - before.asleep};
    const double wait_share = share(window_->waited, length);
    window_ = Window{delivered, effort};

    std::optional<Change> change = review_workers(spent, length, wait_share);
    if (!change) change = review_depth(spent, length, wait_share);
    if (change) {
        overstaffed_for_ = 0;
        has_idled_ = false;
    }
    return change;
}

std::optional<Autotuner::Change> Autotuner::review_workers(const Effort& spent, Nanoseconds length,
                                                           double wait_share) {
    const double sleep_share = share(spent.asleep, spent.cpu + spent.asleep);
    const auto scaled = [&](std::int64_t workers, double idle_share) {
        const double count = kHeadroom * static_cast<double>(workers) / std::max(1 - idle_share, 1e-3);
        return std::min<std::int64_t>(std::llround(count), most_workers_);
    };
    const auto enough_for = [&](double asleep) {
        return asleep < kNotableSleep ? fewest_workers_ : scaled(fewest_workers_, asleep);
    };
    const std::int64_t to_fill_cores = enough_for(sleep_share);
    // Workers that wait for a core, or for a lock whose holder does, are no reason for more. Nor is one bad
    // moment.
    const double latest = share(spent.asleep, spent.busy);
    const double lasting = std::min(latest, std::exchange(last_sleep_share_, latest));
    const std::int64_t to_end_waiting = scaled(workers_, wait_share);

    if (const std::int64_t wanted = std::min(enough_for(lasting), to_end_waiting);
        wait_share > kNotableWait && wanted > workers_) {
        return Change{"workers", workers_ = wanted,
                      fmt::format("the loop waited {:.0f}% of the time, and the workers slept in reads for "
                                  "{:.0f}% of theirs",
                                  100 * wait_share, 100 * lasting)};
    }
    overstaffed_for_ = 2 * to_fill_cores <= workers_ ? overstaffed_for_ + length : 0;
    if (overstaffed_for_ < kPatienceWithSurplus) return std::nullopt;
    return Change{"workers", workers_ = to_fill_cores,
                  fmt::format("the workers now sleep in reads for {:.0f}% of their time", 100 * sleep_share)};
}

// Workers stand idle only for want of a batch to work on, so a loop that waits as well could have had more.
std::optional<Autotuner::Change> Autotuner::review_depth(const Effort& spent, Nanoseconds length,
                                                         double wait_share) {
    has_idled_ |= share(spent.busy, workers_ * length) < kIdleBelow;
    if (!has_idled_ || wait_share <= kNotableWait || depth_ == deepest_) return std::nullopt;
    return Change{"prefetch", depth_ = std::min(2 * depth_, deepest_),
                  fmt::format("the loop waited {:.0f}% of the time, though the workers had stood idle",
                              100 * wait_share)};
}

}  // namespace feedscope
