#pragma once
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "feedscope/pick/sampler.h"

namespace feedscope {

// The samples that a script's own sampler has listed for this rank and the present epoch. Unlike other
// samplers it changes, so a loader that has one must not read beyond the epoch's end.
class ListedSampler final : public Sampler {
public:
    // Each list will have `count` samples.
    ListedSampler(std::int64_t count, std::int64_t rank, std::int64_t world_size);

    // Only while no worker reads. Throws std::invalid_argument for another count.
    void set(std::span<const std::int64_t> samples, std::optional<std::uint64_t> seed = {});

    // For the keys of this list, in place of the run's.
    std::optional<std::uint64_t> seed() const noexcept { return seed_; }

    // A schedule deals positions out to the ranks in turn, so each sample stands at one for every rank.
    std::int64_t size() const noexcept override { return std::ssize(samples_) * world_size_; }
    std::int64_t pick_at(std::uint64_t epoch, std::int64_t position) const override;

    // A key's `repeat`. No two uses of a sample in an epoch have the same, on this rank or any other, so
    // each gets draws of its own.
    std::int64_t repeat_at(std::int64_t position) const;

private:
    std::int64_t rank_;
    std::int64_t world_size_;
    std::optional<std::uint64_t> seed_;
    std::vector<std::int64_t> samples_;
    std::vector<std::int64_t> earlier_uses_;
};

}  // namespace feedscope
