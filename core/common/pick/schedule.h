#pragma once
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <vector>

#include "feedscope/pick/pick_key.h"
#include "feedscope/pick/sampler.h"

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
    // If given, how many samples each shard has, and the first shuffled epoch goes a few shards at a time.
    std::vector<std::int64_t> shards;
};

// Which pick comes where, and where a sample comes next, computed on demand. Immutable.
// Ranks take the sampler's picks in turn; positions and steps are this rank's own.
class Schedule {
public:
    // A count of picks since the start of epoch 0.
    using Time = std::uint64_t;
    static constexpr Time kBeyondHorizon = std::numeric_limits<Time>::max();

    // Throws ConfigError for no samples, a batch size below 1, a rank outside the world, or too few picks to
    // give each rank a step.
    explicit Schedule(const ScheduleSettings& settings);

    std::int64_t samples() const noexcept { return settings_.samples; }
    std::int64_t batch_size() const noexcept { return settings_.batch_size; }
    std::uint64_t seed() const noexcept { return settings_.seed; }
    std::int64_t steps() const noexcept;  // per epoch
    std::int64_t rows_in(std::int64_t step) const noexcept;
    // Picks of each epoch that drop_last or the step limit leaves to no rank.
    std::int64_t left_over() const noexcept { return settings_.sampler->size() - picks_of_all_ranks_; }

    // Throws ConfigError if the sampler gives a pick that the dataset lacks.
    PickKey key_at(std::uint64_t epoch, std::int64_t position) const;
    // The same for the positions from `first` on.
    void keys_at(std::uint64_t epoch, std::int64_t first, std::span<PickKey> keys) const;
    Time time_at(std::uint64_t epoch, std::int64_t position) const noexcept {
        return epoch * picks_ + position;
    }

    // Whether the sampler can say where a pick comes, which next_use() needs.
    bool sees_ahead() const;
    // The sample's first delivery at or after this position, looking through the end of the next epoch.
    Time next_use(std::int64_t sample, std::uint64_t epoch, std::int64_t position) const;
    // For the keys of one epoch, each sample's next use after its own place. Empty where that would be no
    // quicker than next_use(), because a sample comes several times an epoch.
    std::vector<Time> uses_after(std::span<const PickKey> keys) const;

private:
    std::int64_t place_of(std::int64_t position) const noexcept {
        return position * settings_.world_size + settings_.rank;
    }
    PickKey key_of(std::int64_t pick, std::uint64_t epoch, std::int64_t position) const;
    void check_settings() const;
    // -1 for another rank's place, and for -1.
    std::int64_t position_of(std::int64_t place) const noexcept;

    ScheduleSettings settings_;
    std::int64_t picks_;  // delivered per epoch
    std::int64_t picks_of_all_ranks_;
};

}  // namespace feedscope
