#include "feedscope/pages/tiers/dataset_map_history.h"

#include <algorithm>
#include <bit>

#include "feedscope/base/error.h"

namespace feedscope {
namespace {

// Fetching a step's row takes about as long as applying this many moves.
constexpr std::int64_t kMovesPerRow = 32;

}  // namespace

PerTier<std::int64_t> Whereabouts::count(std::int64_t first, std::int64_t end) const {
    constexpr std::uint64_t kLowBits = 0x5555555555555555;
    PerTier<std::int64_t> counts;
    while (first < end) {
        if (first % kPerWord != 0 || end - first < kPerWord) {
            ++counts[of(first++)];
            continue;
        }
        for (const Tier tier : kTiers) {
            const std::uint64_t differing =
                words_[first / kPerWord] ^ (kLowBits * static_cast<unsigned>(tier));
            counts[tier] += std::popcount(~(differing | differing >> 1) & kLowBits);
        }
        first += kPerWord;
    }
    return counts;
}

void Whereabouts::apply(const std::vector<Move>& moves) {
    for (const auto& [sample, to] : moves) {
        if (sample >= samples_) throw SessionError("a step's moves are damaged");
        const std::int64_t shift = sample % kPerWord * 2;
        std::uint64_t& word = words_[sample / kPerWord];
        word = (word & ~(3ULL << shift)) | static_cast<std::uint64_t>(to) << shift;
    }
}

WhereaboutsHistory::WhereaboutsHistory(std::int64_t samples, std::int64_t memory_bytes)
    : latest_{0, Whereabouts(samples)},
      cursor_(latest_),
      checkpoints_{latest_},
      most_checkpoints_(std::clamp<std::int64_t>(memory_bytes / (latest_.whereabouts.bytes() + 1), 2, 512)) {}

void WhereaboutsHistory::read_until(const SessionReader& reader, std::int64_t end) {
    reader.for_each_moves(latest_.end, end, [&](std::int64_t step, const std::vector<Move>& moves) {
        latest_.whereabouts.apply(moves);
        latest_.end = step + 1;
        since_checkpoint_ += kMovesPerRow + std::ssize(moves);
        if (moves.empty()) return;
        still_from_ = step + 1;
        if (since_checkpoint_ >= spacing_) add_checkpoint();
    });
    latest_.end = end;
}

void WhereaboutsHistory::add_checkpoint() {
    since_checkpoint_ = 0;
    checkpoints_.push_back(latest_);
    if (checkpoints_.size() <= most_checkpoints_) return;
    std::vector<State> kept;
    for (std::size_t i = 0; i < checkpoints_.size(); i += 2) kept.push_back(std::move(checkpoints_[i]));
    checkpoints_ = std::move(kept);
    spacing_ *= 2;
}

const Whereabouts& WhereaboutsHistory::after(const SessionReader& reader, std::int64_t step) {
    const std::int64_t end = step + 1;
    if (end >= still_from_) return latest_.whereabouts;
    const State& nearest = *std::prev(std::partition_point(
        checkpoints_.begin(), checkpoints_.end(), [&](const State& state) { return state.end <= end; }));
    if (cursor_.end > end || cursor_.end < nearest.end) cursor_ = nearest;
    reader.for_each_moves(cursor_.end, end, [&](std::int64_t moved_at, const std::vector<Move>& moves) {
        cursor_.whereabouts.apply(moves);
        cursor_.end = moved_at + 1;
    });
    cursor_.end = end;
    return cursor_.whereabouts;
}

}  // namespace feedscope
