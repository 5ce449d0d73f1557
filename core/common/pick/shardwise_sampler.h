#pragma once
#include <optional>
#include <vector>

#include "feedscope/pick/sampler.h"
#include "feedscope/pick/shard_counts.h"

namespace feedscope {

// For shards that arrive as training goes. Epoch 0 takes the shards in a random order, a few at a time, and
// shuffles the picks of those few together. Later epochs are RandomSampler's. A stored seed must give the
// same order in every release.
class ShardwiseSampler final : public Sampler {
public:
    static constexpr std::int64_t kShardsAtATime = 4;

    // `shards` has the number of samples in each, which is at least 1.
    ShardwiseSampler(std::span<const std::int64_t> shards, std::int64_t augment, std::uint64_t seed);

    std::int64_t size() const noexcept override { return later_.size(); }
    std::int64_t pick_at(std::uint64_t epoch, std::int64_t position) const override;
    std::int64_t position_of(std::uint64_t epoch, std::int64_t pick) const override;

private:
    // Shuffles a place among those of its shard's group, or undoes that.
    std::int64_t within_group(std::int64_t place, bool undoes) const;

    std::uint64_t seed_;
    RandomSampler shard_order_;
    std::vector<std::int64_t> first_picks_;   // of each shard, and the end
    std::vector<std::int64_t> first_places_;  // the same with the shards in their random order
    RandomSampler later_;
};

// The same for shards that are counted as they come. A sample's number depends on all shards before its own,
// so epoch 0 takes them in their order. It waits for the group of the pick in question; size() and later
// epochs wait for all shards.
class CountingSampler final : public Sampler {
public:
    // Without a seed, nothing is shuffled. `counts` must outlive it.
    CountingSampler(const ShardCounts& counts, std::int64_t augment, std::optional<std::uint64_t> seed)
        : counts_(counts), augment_(augment), seed_(seed) {}

    std::int64_t size() const override { return counts_.samples() * augment_; }
    std::int64_t pick_at(std::uint64_t epoch, std::int64_t position) const override;
    std::int64_t position_of(std::uint64_t epoch, std::int64_t pick) const override;

private:
    // -1 for a number that the epoch lacks.
    std::int64_t shuffled(std::uint64_t epoch, std::int64_t number, bool undoes) const;

    const ShardCounts& counts_;
    std::int64_t augment_;
    std::optional<std::uint64_t> seed_;
};

}  // namespace feedscope
