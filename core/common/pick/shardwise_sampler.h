#pragma once
#include <vector>

#include "feedscope/pick/sampler.h"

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

}  // namespace feedscope
