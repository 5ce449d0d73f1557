#pragma once
#include <cstdint>

namespace feedscope {

// An order of picks for each epoch. With N samples and `augment` k, a pick is below N·k, and pick p is
// sample p / k. Immutable once built: any thread may call it without locking.
class Sampler {
public:
    virtual ~Sampler() = default;

    // Picks in every epoch. They may repeat, and leave samples out.
    virtual std::int64_t size() const noexcept = 0;

    // Fixed by construction and these arguments, whatever the call order.
    // Throws std::out_of_range unless 0 <= position < size().
    virtual std::int64_t pick_at(std::uint64_t epoch, std::int64_t position) const = 0;

    // The inverse of pick_at: -1 for a pick that the epoch lacks, and from a sampler that cannot say.
    virtual std::int64_t position_of(std::uint64_t /*epoch*/, std::int64_t /*pick*/) const { return -1; }
};

class SequentialSampler final : public Sampler {
public:
    explicit SequentialSampler(std::int64_t size) : size_(size) {}

    std::int64_t size() const noexcept override { return size_; }
    std::int64_t pick_at(std::uint64_t epoch, std::int64_t position) const override;
    std::int64_t position_of(std::uint64_t epoch, std::int64_t pick) const override;

private:
    std::int64_t size_;
};

// A new permutation each epoch that needs no table: a Feistel network over the next power of two,
// walked until it lands inside the range. A stored seed must give the same order in every release.
class RandomSampler final : public Sampler {
public:
    RandomSampler(std::int64_t size, std::uint64_t seed);

    std::int64_t size() const noexcept override { return size_; }
    std::int64_t pick_at(std::uint64_t epoch, std::int64_t position) const override;
    std::int64_t position_of(std::uint64_t epoch, std::int64_t pick) const override;

private:
    template <bool Forward>
    std::int64_t permute(std::uint64_t epoch, std::int64_t index) const;

    std::int64_t size_;
    std::uint64_t key_;
    int low_bits_;
    int high_bits_;
};

}  // namespace feedscope
