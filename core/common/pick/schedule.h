#pragma once
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <vector>

#include "feedscope/pick/data_count.h"
#include "feedscope/pick/pick_key.h"
#include "feedscope/pick/sampler.h"
#include "feedscope/pick/shard_counts.h"

namespace feedscope {

struct ScheduleSettings {
    std::int64_t samples = 0;
    std::int64_t batch_size = 64;
    std::int64_t augment = 1;  // 0 counts as 1
    bool shuffle = true;
    bool drop_last = true;
    std::uint64_t seed = 42;
    std::int64_t step_limit = 0;  // per epoch; 0 for none
    std::int64_t rank = 0;
    std::int64_t world_size = 1;
    std::optional<std::uint64_t> shuffle_seed;  // by default, derived from `seed`
    std::shared_ptr<const Sampler> sampler;     // if given, in place of `shuffle`
    // If given, in place of `samples`, and the first shuffled epoch goes a few shards at a time. It must
    // outlive the schedule.
    const ShardCounts* shards = nullptr;
};

// Which pick comes where, and where a sample comes next, computed on demand. Immutable.
// Ranks take the sampler's picks in turn; positions and steps are this rank's own.
//
// One of shards that are counted as training goes is open-ended. It gives the same answers whenever it is
// asked, but whatever is not noexcept may wait for shards, and throw what reading them does: for a few if the
// question is about a step of epoch 0, and otherwise for all.
class Schedule {
public:
    // A count of picks since the start of epoch 0.
    using Time = std::uint64_t;
    static constexpr Time kBeyondHorizon = std::numeric_limits<Time>::max();

    // Throws ConfigError for no samples, a batch size below 1, a rank outside the world, or too few picks to
    // give each rank a step.
    explicit Schedule(const ScheduleSettings& settings);

    std::int64_t samples() const { return is_open_ended() ? settings_.shards->samples() : settings_.samples; }
    std::int64_t batch_size() const noexcept { return settings_.batch_size; }
    std::uint64_t seed() const noexcept { return settings_.seed; }
    std::int64_t steps() const;  // per epoch
    bool has_step(std::int64_t step) const;
    std::int64_t rows_in(std::int64_t step) const;
    // Counted from the start of epoch 0.
    std::int64_t number_of(std::uint64_t epoch, std::int64_t step) const {
        return epoch == 0 ? step : static_cast<std::int64_t>(epoch) * steps() + step;
    }
    // Picks of each epoch that drop_last or the step limit leaves to no rank.
    std::int64_t left_over() const { return settings_.sampler->size() - picks_of_all_ranks(); }

    bool is_open_ended() const noexcept { return picks_ == kOpenEnded; }
    // Whether has_step() and that step's keys can be had without waiting.
    bool is_settled(std::uint64_t epoch, std::int64_t step) const noexcept;
    // The same, but a step that is past its epoch's end first becomes the next epoch's first.
    bool settle(std::uint64_t& epoch, std::int64_t& step) const;
    // Waits until the few shards after those of that step of epoch 0 are counted, if the epoch needs them.
    void count_beyond(std::int64_t step) const;
    // Of the shards' counts that the order of epoch 0 up to that step depends on; 0 if it depends on none.
    std::int64_t shards_checksum(std::int64_t step) const;
    DataCount count_so_far() const;  // never waits
    // All settled steps' samples are below this.
    std::int64_t samples_so_far() const noexcept {
        return is_open_ended() ? settings_.shards->samples_so_far() : settings_.samples;
    }
    // For sizing things. They never change, and are exact unless it is open-ended.
    std::int64_t likely_samples() const noexcept { return settings_.samples; }
    std::int64_t likely_picks() const noexcept;  // of an epoch, on this rank

    // Throws ConfigError if the sampler gives a pick that the dataset lacks.
    PickKey key_at(std::uint64_t epoch, std::int64_t position) const;
    // The same for the positions from `first` on.
    void keys_at(std::uint64_t epoch, std::int64_t first, std::span<PickKey> keys) const;
    Time time_at(std::uint64_t epoch, std::int64_t position) const {
        return epoch == 0 ? position : epoch * picks() + position;
    }

    // Whether the sampler can say where a pick comes, which next_use() needs.
    bool sees_ahead() const;
    // The sample's first delivery at or after this position, looking through the end of the next epoch.
    Time next_use(std::int64_t sample, std::uint64_t epoch, std::int64_t position) const;
    // For the keys of one epoch, each sample's next use after its own place. Empty where that would be no
    // quicker than next_use(), because a sample comes several times an epoch.
    std::vector<Time> uses_after(std::span<const PickKey> keys) const;

private:
    static constexpr std::int64_t kOpenEnded = -1;

    std::int64_t per_step() const noexcept { return settings_.batch_size * settings_.world_size; }
    bool is_counted() const noexcept { return !is_open_ended() || settings_.shards->is_complete(); }
    bool is_beyond_limit(std::int64_t step) const noexcept {
        return settings_.step_limit > 0 && step >= settings_.step_limit;
    }
    // Those in whole groups of shards.
    std::int64_t counted_shards() const noexcept;
    // The whole groups of shards that epoch 0 takes up to that step's end.
    std::int64_t shards_through(std::int64_t step) const;
    void await(std::int64_t step) const;
    // Of a sampler with so many picks.
    std::int64_t taken_of(std::int64_t all_picks) const noexcept;
    std::int64_t own_share(std::int64_t taken) const noexcept;
    std::int64_t picks_of_all_ranks() const;
    std::int64_t picks() const { return is_open_ended() ? own_share(picks_of_all_ranks()) : picks_; }
    std::int64_t place_of(std::int64_t position) const noexcept {
        return position * settings_.world_size + settings_.rank;
    }
    PickKey key_of(std::int64_t pick, std::uint64_t epoch, std::int64_t position) const;
    void check_settings() const;
    void check_picks() const;
    // -1 for another rank's place, and for -1.
    std::int64_t position_of(std::int64_t place) const noexcept;

    ScheduleSettings settings_;
    std::int64_t picks_ = kOpenEnded;  // delivered per epoch
};

}  // namespace feedscope
