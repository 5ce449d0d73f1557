#pragma once
#include <unordered_map>

#include "feedscope/prefetch/batch_job.h"
#include "feedscope/prefetch/errands.h"
#include "feedscope/tier/cached_source.h"

namespace feedscope {

// How a loader gets at samples whose fetching and decoding are apart.
struct Supply {
    const StoredSamples* stored = nullptr;  // null if they are not
    bool is_remote = false;
    bool keeps_encoded = false;
    std::int64_t picks_ahead = 0;    // that are fetched beyond the batches in flight
    std::int64_t picks_scouted = 0;  // how much further on shards are indexed
    std::int64_t bytes_ahead = 0;    // beyond which only the batches in flight are fetched
    bool all_fits = false;           // in the tiers
    // As in LoaderParts.
    std::function<void(std::int64_t sample, std::span<const std::byte> file, Extent extent)> on_picture;
};

// Follows the schedule ahead of the batches, and asks for the samples that no tier has. Remote ones are
// fetched. Local ones are announced to the system, once reads have been seen to sleep. It is for the planning
// thread, and its arguments must outlive it.
class ReadAhead {
public:
    ReadAhead(const Supply& supply, const Schedule& schedule, const Planner& planner,
              const CachedSource* cached, std::optional<std::uint64_t> end_epoch, bool has_tiers);

    // Once the job has its keys: gives it their fetches, and moves on.
    void open(BatchJob& job, bool is_to_be_measured);
    // Once it is planned and has its moves: drops the fetches of hits, and starts those of misses that were
    // not foreseen.
    void settle(BatchJob& job);
    // Ends all requests that no job has.
    void forget();

    // Of workers' time. Any thread may call it.
    void note_reads(Nanoseconds asleep, Nanoseconds all) noexcept;

private:
    using Fetches = std::vector<std::shared_ptr<SampleFetch>>;

    struct Step {
        std::uint64_t epoch = 0;
        std::int64_t number = 0;
        std::vector<PickKey> keys;
        Fetches fetches;  // by row
    };

    struct LaterPick {
        std::weak_ptr<Step> step;
        std::size_t row = 0;
    };

    bool is_kept(std::int64_t sample) const;
    bool is_cached(std::int64_t sample) const;
    void add_step();
    // Null for each sample that needs none.
    // They wait for room as long as `coming` lives.
    Fetches fetch(std::span<const PickKey> keys, const std::weak_ptr<Step>& coming = {});
    bool has_room();
    void announce(const std::shared_ptr<Step>& step);
    void scout(std::int64_t step);

    const Supply supply_;
    const Schedule& schedule_;
    const Planner& planner_;
    const CachedSource* const cached_;  // may be null
    const std::optional<std::uint64_t> end_epoch_;
    const bool has_tiers_;
    std::deque<std::shared_ptr<Step>> steps_;
    std::uint64_t next_epoch_ = 0;
    std::int64_t next_step_ = 0;
    std::unordered_map<std::int64_t, std::weak_ptr<SampleFetch>> fetch_of_;
    // Unless all fits: the samples that are being fetched for a pick that is not planned yet, and the picks
    // ahead that have no fetch, since a tier has their sample or may take it.
    std::unordered_map<std::int64_t, std::weak_ptr<SampleFetch>> unplanned_;
    std::unordered_map<std::int64_t, std::vector<LaterPick>> unfetched_;
    std::atomic<Nanoseconds> asleep_ = 0;  // in this epoch, as is the next
    std::atomic<Nanoseconds> all_ = 0;
    bool reads_sleep_ = false;
    std::vector<std::weak_ptr<SampleFetch>> started_;  // for the thread that starts them
    Errands scouts_{1};
    Errands urgent_{1};  // not behind those that wait for room
    Errands errands_;    // last, since its threads use the rest
};

}  // namespace feedscope
