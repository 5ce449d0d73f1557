#include "feedscope/pick/shard_counts.h"

#include <algorithm>
#include <cmath>

namespace feedscope {

ShardCounts::ShardCounts(std::span<const std::int64_t> listed) : firsts_(listed.size() + 1) {
    for (const std::int64_t samples : listed) add(samples);
    estimate_from(shards());
}

void ShardCounts::estimate_from(std::int64_t first_shards, double by_bytes) {
    // Shards are mostly written with equal counts, which their bytes tell only roughly.
    constexpr double kClearlyOther = 1.2;
    const std::int64_t seen = first_of(first_shards);
    const double by_count = static_cast<double>(shards()) / static_cast<double>(first_shards);
    const bool are_unequal =
        by_bytes > 0 && std::max(by_bytes / by_count, by_count / by_bytes) > kClearlyOther;
    likely_samples_ = std::llround(static_cast<double>(seen) * (are_unequal ? by_bytes : by_count));
}

std::int64_t ShardCounts::checksum(std::int64_t first_shards) const {
    constexpr std::int64_t kPrime = 2'147'483'647;
    std::int64_t sum = are_listed() ? 1 : 2;
    for (std::int64_t shard = 1; shard <= std::min(first_shards, shards()); ++shard)
        sum = (sum * 1'000'003 + first_of(shard)) % kPrime + 1;
    return sum;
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
