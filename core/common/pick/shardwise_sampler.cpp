#include "feedscope/pick/shardwise_sampler.h"

#include <algorithm>
#include <numeric>
#include <stdexcept>
#include <string>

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

std::int64_t CountingSampler::shuffled(std::uint64_t epoch, std::int64_t number, bool undoes) const {
    constexpr std::int64_t kGroup = ShardwiseSampler::kShardsAtATime;
    const std::int64_t shard = number < 0 ? counts_.shards() : counts_.shard_with(number / augment_);
    if (shard == counts_.shards()) return -1;
    if (!seed_) return number;
    const std::int64_t turn = epoch > 0 ? 0 : shard / kGroup * kGroup;
    const std::int64_t first = counts_.first_of(turn) * augment_;
    const RandomSampler order(epoch > 0 ? size() : counts_.first_of(turn + kGroup) * augment_ - first,
                              *seed_);
    const std::uint64_t round = epoch > 0 ? epoch : turn;
    return first + (undoes ? order.position_of(round, number - first) : order.pick_at(round, number - first));
}

std::int64_t CountingSampler::pick_at(std::uint64_t epoch, std::int64_t position) const {
    if (const std::int64_t pick = shuffled(epoch, position, false); pick >= 0) return pick;
    throw std::out_of_range("the shards have no position " + std::to_string(position));
}

std::int64_t CountingSampler::position_of(std::uint64_t epoch, std::int64_t pick) const {
    return shuffled(epoch, pick, true);
}

}  // namespace feedscope
