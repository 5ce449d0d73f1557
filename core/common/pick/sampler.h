#pragma once
#include <cstdint>
#include <span>

namespace feedscope {

// An order of picks for each epoch. With N samples and `augment` k, a pick is below N·k, and pick p is
// sample p / k. Immutable once built: any thread may call it without locking.
class Sampler {
public:
    virtual ~Sampler() = default;

    // Picks in every epoch. They may repeat, and leave samples out.
    virtual std::int64_t size() const = 0;

    // Fixed by construction and these arguments, whatever the call order.
    // Throws std::out_of_range unless 0 <= position < size().
    virtual std::int64_t pick_at(std::uint64_t epoch, std::int64_t position) const = 0;

    // Replaces each position by its pick. Override it only to be quicker.
    virtual void picks_at(std::uint64_t epoch, std::span<std::int64_t> positions) const {
        for (std::int64_t& position : positions) position = pick_at(epoch, position);
    }

    // The inverse of pick_at: -1 for a pick that the epoch lacks, and from a sampler that cannot say.
    virtual std::int64_t position_of(std::uint64_t /*epoch*/, std::int64_t /*pick*/) const { return -1; }

    // Replaces each pick by its position_of(). Override it only to be quicker.
    virtual void positions_of(std::uint64_t epoch, std::span<std::int64_t> picks) const {
        for (std::int64_t& pick : picks) pick = position_of(epoch, pick);
    }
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
    void picks_at(std::uint64_t epoch, std::span<std::int64_t> positions) const override;
    std::int64_t position_of(std::uint64_t epoch, std::int64_t pick) const override;
    void positions_of(std::uint64_t epoch, std::span<std::int64_t> picks) const override;

private:
    std::uint64_t key_of(std::uint64_t epoch) const noexcept;
    template <bool Forward>
    std::int64_t through_network(std::uint64_t epoch_key, std::int64_t index) const noexcept;
    template <bool Forward>
    std::int64_t permute(std::uint64_t epoch, std::int64_t index) const;
    template <bool Forward>
    void permute_all(std::uint64_t epoch, std::span<std::int64_t> indices) const;

    std::int64_t size_;
    std::uint64_t key_;
    int low_bits_;
    int high_bits_;
};

}  // namespace feedscope
