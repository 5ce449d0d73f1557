#pragma once
#include <atomic>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

namespace feedscope {

// How many samples each of some remote shards has. A list gives that at the start, or else the shards are
// counted in their order as training goes. Any thread may call it. Whatever waits throws what reading a shard
// does.
class ShardCounts {
public:
    explicit ShardCounts(std::span<const std::int64_t> listed);
    // `count` returns once add() has had so many shards, or throws.
    ShardCounts(std::int64_t shards, std::function<void(std::int64_t shards)> count)
        : firsts_(shards + 1), count_(std::move(count)) {}
    // Before it is shared: counts so many, and takes the rest to be like them, unless the ratio of all
    // shards' bytes to theirs is given and says otherwise.
    void estimate_from(std::int64_t first_shards, double by_bytes = 0);

    // Of the next shard. One thread at a time.
    void add(std::int64_t samples) noexcept;

    std::int64_t shards() const noexcept { return std::ssize(firsts_) - 1; }
    bool are_listed() const noexcept { return !count_; }
    std::int64_t counted() const noexcept { return counted_; }
    bool is_complete() const noexcept { return counted() == shards(); }
    std::int64_t samples_so_far() const noexcept { return firsts_[counted()]; }
    // It never changes, and is exact if they are listed.
    std::int64_t likely_samples() const noexcept { return likely_samples_; }

    // These wait for as many shards as they must.
    // The first sample of a shard; for one past the last, the number of samples.
    std::int64_t first_of(std::int64_t shard) const;
    // shards() for a sample that none has.
    std::int64_t shard_with(std::int64_t sample) const;
    std::int64_t samples() const { return first_of(shards()); }
    // Of so many shards' counts, and of whether they are listed. Never 0.
    std::int64_t checksum(std::int64_t first_shards) const;

private:
    std::vector<std::int64_t> firsts_;  // valid up to counted_
    std::atomic<std::int64_t> counted_ = 0;
    std::function<void(std::int64_t)> count_;
    std::int64_t likely_samples_ = 0;
};

}  // namespace feedscope
