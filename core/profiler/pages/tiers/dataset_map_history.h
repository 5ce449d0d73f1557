#pragma once
#include <vector>

#include "feedscope/base/units.h"
#include "feedscope/session/session_reader.h"

namespace feedscope {

// The tier in which each sample lives, in two bits. At first all are only in the source.
class Whereabouts {
public:
    explicit Whereabouts(std::int64_t samples)
        : samples_(samples), words_(divide_up(samples, kPerWord), ~0ULL) {}

    std::int64_t samples() const { return samples_; }
    std::int64_t bytes() const { return std::ssize(words_) * 8; }
    Tier of(std::int64_t sample) const {
        return static_cast<Tier>(words_[sample / kPerWord] >> (sample % kPerWord * 2) & 3);
    }
    // Of the samples from `first` up to but not including `end`.
    PerTier<std::int64_t> count(std::int64_t first, std::int64_t end) const;

    // Throws SessionError for a sample that the dataset lacks.
    void apply(const std::vector<Move>& moves);

private:
    static constexpr std::int64_t kPerWord = 32;

    std::int64_t samples_;
    std::vector<std::uint64_t> words_;
};

// Where the samples lived after any step. It replays the session's moves from the nearest of some
// checkpoints, which are thinned so that they stay within `memory_bytes`.
class WhereaboutsHistory {
public:
    explicit WhereaboutsHistory(std::int64_t samples = 0, std::int64_t memory_bytes = 48 * kMiB);

    // Takes in the steps that follow those read so far, up to but not including `end`.
    void read_until(const SessionReader& reader, std::int64_t end);
    // For a step that has been read. Valid until the next call.
    const Whereabouts& after(const SessionReader& reader, std::int64_t step);

private:
    struct State {
        std::int64_t end = 0;  // one past the last step that it includes
        Whereabouts whereabouts;
    };

    void add_checkpoint();

    State latest_;
    State cursor_;
    std::vector<State> checkpoints_;  // in order; the first is the start
    std::size_t most_checkpoints_;
    std::int64_t still_from_ = 0;  // no step from this one on has moves
    // Both count the work of a replay, in moves.
    std::int64_t spacing_ = 50'000;
    std::int64_t since_checkpoint_ = 0;
};

}  // namespace feedscope
