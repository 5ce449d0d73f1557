#include "feedscope/prefetch/read_ahead.h"

#include <algorithm>
#include "feedscope/store/give_up.h"

namespace feedscope {
namespace {

// Opening a file cannot be handed to the system, and on a file server it is slow too.
constexpr std::size_t kLocalThreads = 4;
constexpr Nanoseconds kTellingSleep = 20'000'000;

void start_those_wanted(std::span<const std::weak_ptr<SampleFetch>> fetches) {
    for (const std::weak_ptr<SampleFetch>& each : fetches) {
        try {
            if (const std::shared_ptr<SampleFetch> wanted = each.lock()) wanted->start();
        } catch (const DataError&) {
            continue;  // its worker reports it
        }
    }
}

}  // namespace

ReadAhead::ReadAhead(const Supply& supply, const Schedule& schedule, const Planner& planner,
                     const CachedSource* cached, std::optional<std::uint64_t> end_epoch, bool has_tiers)
    : supply_(supply),
      schedule_(schedule),
      planner_(planner),
      cached_(cached),
      end_epoch_(end_epoch),
      has_tiers_(has_tiers),
      errands_(supply.is_remote ? 1 : kLocalThreads) {}

void ReadAhead::note_reads(Nanoseconds asleep, Nanoseconds all) noexcept {
    asleep_.fetch_add(asleep, std::memory_order_relaxed);
    all_.fetch_add(all, std::memory_order_relaxed);
}

void ReadAhead::open(BatchJob& job, bool is_to_be_measured) {
    if (supply_.stored == nullptr) return;
    if (job.only_loads()) {
        if (supply_.is_remote) job.fetches = fetch(job.keys);
        return;
    }
    if (!supply_.is_remote) {
        // Announcing hides the sleep that it is for, so it goes on to the epoch's end.
        const bool do_sleep = asleep_ > std::max(kTellingSleep, all_ / 5);
        reads_sleep_ = do_sleep || (reads_sleep_ && job.step > 0);
        if (job.step == 0) asleep_ = all_ = 0;
        if (!reads_sleep_) return steps_.clear();
    }
    if (steps_.empty() || steps_.front()->epoch != job.epoch || steps_.front()->number != job.step) {
        steps_.clear();
        next_epoch_ = job.epoch;
        next_step_ = job.step;
        add_step();
    }
    job.fetches = std::move(steps_.front()->fetches);
    steps_.pop_front();
    // A sample's size is learnt when its first pick is planned, which may be still to come.
    for (std::size_t row = 0; is_to_be_measured && row < job.fetches.size(); ++row) {
        const auto earlier = unplanned_.find(job.keys[row].sample);
        if (!job.fetches[row] && job.rows[row].extent == Extent() && earlier != unplanned_.end())
            job.fetches[row] = earlier->second.lock();
    }
    while (schedule_.settle(next_epoch_, next_step_) && next_epoch_ != end_epoch_ &&
           std::ssize(steps_) * schedule_.batch_size() < supply_.picks_ahead)
        add_step();
}

void ReadAhead::add_step() {
    // A fetch that served the next epoch too would be a cache outside the budgets.
    if (next_step_ == 0 && !supply_.all_fits) fetch_of_.clear();
    const auto step = std::make_shared<Step>(
        Step{next_epoch_, next_step_, std::vector<PickKey>(schedule_.rows_in(next_step_))});
    schedule_.keys_at(step->epoch, step->number * schedule_.batch_size(), step->keys);
    if (supply_.is_remote) {
        step->fetches = fetch(step->keys, step);
        if (step->epoch == 0 && supply_.picks_scouted > 0) scout(step->number);
    } else {
        announce(step);
    }
    steps_.push_back(step);
    ++next_step_;
}

bool ReadAhead::is_kept(std::int64_t sample) const {
    return planner_.holds(sample) || is_cached(sample);
}

bool ReadAhead::is_cached(std::int64_t sample) const {
    return cached_ != nullptr && cached_->cache().find(sample) != nullptr;
}

// A size that the server has not told yet counts as nothing, so there may be only so many of those.
bool ReadAhead::has_room() {
    std::erase_if(started_, [](const std::weak_ptr<SampleFetch>& each) { return each.expired(); });
    std::int64_t bytes = 0;
    std::int64_t unknown = 0;
    for (const std::weak_ptr<SampleFetch>& each : started_) {
        const std::shared_ptr<SampleFetch> fetch = each.lock();
        const std::optional<std::int64_t> own = fetch ? fetch->bytes() : 0;
        bytes += own.value_or(0);
        unknown += own ? 0 : 1;
    }
    return bytes < supply_.bytes_ahead && unknown < kMostRequestsInFlight + kMostRequestsInFlight / 4;
}

ReadAhead::Fetches ReadAhead::fetch(std::span<const PickKey> keys, const std::weak_ptr<Step>& coming) {
    if (std::ssize(fetch_of_) > 4 * (supply_.picks_ahead + 16 * schedule_.batch_size()))
        std::erase_if(fetch_of_, [](const auto& each) { return each.second.expired(); });
    Fetches fetches;
    std::vector<std::int64_t> samples;
    std::vector<std::weak_ptr<SampleFetch>> fresh;
    for (const PickKey& key : keys) {
        // A sample that is on its way to a tier serves its next pick too.
        const auto earlier = fetch_of_.find(key.sample);
        std::shared_ptr<SampleFetch>& own =
            fetches.emplace_back(earlier != fetch_of_.end() ? earlier->second.lock() : nullptr);
        if (own) continue;
        const bool may_change = has_tiers_ && !supply_.all_fits;
        if (is_kept(key.sample) || unplanned_.contains(key.sample)) {
            if (may_change) unfetched_[key.sample].push_back({coming, fetches.size() - 1});
            continue;
        }
        own = std::make_shared<SampleFetch>(*supply_.stored, key.sample);
        if (may_change) unplanned_[key.sample] = own;
        if (has_tiers_) fetch_of_[key.sample] = own;
        samples.push_back(key.sample);
        fresh.push_back(own);
    }
    if (fresh.empty()) return fetches;
    errands_.add([this, samples = std::move(samples), fresh = std::move(fresh), coming] {
        supply_.stored->prepare(samples);
        while (!has_room() && !coming.expired()) {
            GiveUp::check("room");
            std::this_thread::sleep_for(std::chrono::milliseconds(5));
        }
        started_.insert(started_.end(), fresh.begin(), fresh.end());
        start_those_wanted(fresh);
    });
    return fetches;
}

void ReadAhead::announce(const std::shared_ptr<Step>& step) {
    std::erase_if(step->keys, [&](const PickKey& key) { return is_kept(key.sample); });
    if (step->keys.empty()) return;
    errands_.add([this, keys = std::move(step->keys), coming = std::weak_ptr(step)] {
        for (const PickKey& key : keys) {
            if (coming.expired()) return;
            for (const Piece& piece : supply_.stored->pieces_of(key.sample)) piece.file->expect(piece.range);
        }
    });
}

// By way of the other errands, so that the shards which are needed sooner come first.
void ReadAhead::scout(std::int64_t step) {
    if (schedule_.is_open_ended()) return scouts_.add([this, step] { schedule_.count_beyond(step); });
    step = std::min(step + divide_up(supply_.picks_scouted, schedule_.batch_size()), schedule_.steps() - 1);
    std::vector<PickKey> keys(schedule_.rows_in(step));
    schedule_.keys_at(0, step * schedule_.batch_size(), keys);
    std::vector<std::int64_t> samples(keys.size());
    std::ranges::transform(keys, samples.begin(), &PickKey::sample);
    errands_.add([this, samples = std::move(samples)] {
        scouts_.add([this, samples] { supply_.stored->prepare(samples); });
    });
}

void ReadAhead::settle(BatchJob& job) {
    std::vector<std::weak_ptr<SampleFetch>> late;
    const auto fetch_late = [&](std::int64_t sample) {
        auto own = std::make_shared<SampleFetch>(*supply_.stored, sample);
        late.push_back(own);
        return own;
    };
    for (std::size_t row = 0; row < job.fetches.size(); ++row) {
        const std::int64_t sample = job.keys[row].sample;
        if (job.rows[row].failure || job.rows[row].claim.placement.is_hit()) {
            job.fetches[row].reset();
        } else if (!job.fetches[row] && !is_cached(sample)) {
            job.fetches[row] = fetch_late(sample);
        }
    }
    // A sample that found no room, or has lost it, is fetched for its next pick from now on.
    const auto review = [&](std::int64_t sample) {
        const auto found = unfetched_.find(sample);
        if (found == unfetched_.end()) return;
        std::vector<LaterPick>& picks = found->second;
        std::erase_if(picks, [](const LaterPick& each) { return each.step.expired(); });
        if (!picks.empty() && !is_kept(sample) && !unplanned_.contains(sample)) {
            unplanned_[sample] = picks.front().step.lock()->fetches[picks.front().row] = fetch_late(sample);
            picks.erase(picks.begin());
        }
        if (picks.empty()) unfetched_.erase(found);
    };
    for (const PickKey& key : job.fetches.empty() ? std::span<const PickKey>() : job.keys) {
        unplanned_.erase(key.sample);
        review(key.sample);
    }
    for (const Move& move : job.trace.moves) {
        if (move.to == Tier::Source) review(move.sample);
    }
    if (!late.empty()) urgent_.add([late = std::move(late)] { start_those_wanted(late); });
}

void ReadAhead::forget() {
    steps_.clear();
    fetch_of_.clear();
    unplanned_.clear();
    unfetched_.clear();
    errands_.clear();
    urgent_.clear();
    scouts_.clear();
}

}  // namespace feedscope
