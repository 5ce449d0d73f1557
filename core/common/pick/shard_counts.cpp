#include "feedscope/pick/shard_counts.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace feedscope {
namespace {

std::int64_t checksum_of_sizes(std::span<const std::int64_t> sizes) {
    constexpr std::int64_t kPrime = 2'147'483'647;
    std::int64_t checksum = 0;
    for (const std::int64_t size : sizes) checksum = (checksum * 1'000'003 + size % kPrime) % kPrime + 1;
    return checksum;
}

}  // namespace

ShardCounts::ShardCounts(std::span<const std::int64_t> listed)
    : firsts_(listed.size() + 1), checksum_(checksum_of_sizes(listed)) {
    for (const std::int64_t samples : listed) add(samples);
    likely_samples_ = samples_so_far();
}

ShardCounts::ShardCounts(std::span<const std::int64_t> bytes, std::int64_t in_first,
                         std::function<void(std::int64_t shards)> count)
    : firsts_(bytes.size() + 1),
      count_(std::move(count)),
      likely_samples_(
          std::llround(static_cast<double>(in_first) * std::reduce(bytes.begin(), bytes.end(), 0.0) /
                       static_cast<double>(bytes.front()))),
      checksum_(checksum_of_sizes(bytes)) {
    add(in_first);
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
