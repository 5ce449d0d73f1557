#include "feedscope/pick/shard_counts.h"

#include <algorithm>

namespace feedscope {

ShardCounts::ShardCounts(std::span<const std::int64_t> listed) : firsts_(listed.size() + 1) {
    for (const std::int64_t samples : listed) add(samples);
    estimate_from(shards());
}

void ShardCounts::estimate_from(std::int64_t first_shards) {
    constexpr std::int64_t kPrime = 2'147'483'647;
    const std::int64_t seen = first_of(first_shards);
    likely_samples_ = seen + (shards() - first_shards) * seen / first_shards;
    checksum_ = shards();
    for (std::int64_t shard = 1; shard <= first_shards; ++shard)
        checksum_ = (checksum_ * 1'000'003 + firsts_[shard]) % kPrime + 1;
}

void ShardCounts::add(std::int64_t samples) noexcept {
    firsts_[counted_ + 1] = firsts_[counted_] + samples;
    ++counted_;
}

std::int64_t ShardCounts::first_of(std::int64_t shard) const {
    shard = std::min(shard, shards());
    if (shard > counted()) count_(shard);
    return firsts_[shard];
}

std::int64_t ShardCounts::shard_with(std::int64_t sample) const {
    std::int64_t known = counted();
    while (first_of(known) <= sample && known < shards()) ++known;
    return std::upper_bound(firsts_.begin(), firsts_.begin() + known + 1, sample) - firsts_.begin() - 1;
}

}  // namespace feedscope
