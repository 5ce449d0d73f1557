#include "feedscope/pick/shardwise_sampler.h"

#include <algorithm>
#include <numeric>

namespace feedscope {
namespace {

std::int64_t stretch_with(const std::vector<std::int64_t>& starts, std::int64_t number) {
    return std::ranges::upper_bound(starts, number) - starts.begin() - 1;
}

}  // namespace

ShardwiseSampler::ShardwiseSampler(std::span<const std::int64_t> shards, std::int64_t augment,
                                   std::uint64_t seed)
    : seed_(seed),
      shard_order_(std::ssize(shards), seed),
      first_picks_{0},
      first_places_{0},
      later_(std::reduce(shards.begin(), shards.end()) * augment, seed) {
    for (std::int64_t turn = 0; turn < std::ssize(shards); ++turn) {
        first_picks_.push_back(first_picks_.back() + shards[turn] * augment);
        first_places_.push_back(first_places_.back() + shards[shard_order_.pick_at(0, turn)] * augment);
    }
}

std::int64_t ShardwiseSampler::within_group(std::int64_t place, bool undoes) const {
    const std::int64_t turn = stretch_with(first_places_, place) / kShardsAtATime * kShardsAtATime;
    const std::int64_t first = first_places_[turn];
    const RandomSampler group(first_places_[std::min(turn + kShardsAtATime, shard_order_.size())] - first,
                              seed_);
    return first + (undoes ? group.position_of(turn, place - first) : group.pick_at(turn, place - first));
}

std::int64_t ShardwiseSampler::pick_at(std::uint64_t epoch, std::int64_t position) const {
    if (epoch > 0 || position < 0 || position >= size()) return later_.pick_at(epoch, position);
    const std::int64_t place = within_group(position, false);
    const std::int64_t turn = stretch_with(first_places_, place);
    return first_picks_[shard_order_.pick_at(0, turn)] + place - first_places_[turn];
}

std::int64_t ShardwiseSampler::position_of(std::uint64_t epoch, std::int64_t pick) const {
    if (epoch > 0 || pick < 0 || pick >= size()) return later_.position_of(epoch, pick);
    const std::int64_t shard = stretch_with(first_picks_, pick);
    return within_group(first_places_[shard_order_.position_of(0, shard)] + pick - first_picks_[shard], true);
}

}  // namespace feedscope
