#pragma once
#include <atomic>
#include <span>

#include "feedscope/trace/stack.h"

namespace feedscope {

// What each of a DataLoader's workers is doing, in memory that they share with the script. It can be read
// while a worker hangs, and after it has been killed.
class Board {
public:
    static constexpr std::int64_t kNoSample = -1;
    static constexpr Nanoseconds kLongSample = 50'000'000;

    // One writer at a time, and any readers.
    class Text {
    public:
        void write(std::string_view text);  // as much as fits
        std::string read() const;           // empty while it is being written

    private:
        std::atomic<std::uint64_t> version_;
        std::size_t size_;
        std::array<char, std::size_t{1} << 18> bytes_;
    };

    // It is all zeros at first.
    struct Slot {
        std::atomic<std::int64_t> pid;
        std::atomic<Nanoseconds> batch_start;  // 0 between batches
        std::atomic<Nanoseconds> sample_start;
        std::atomic<std::int64_t> place;  // of the sample in its batch
        std::atomic<Nanoseconds> stack_time;
        std::atomic<Nanoseconds> long_start;  // of the latest sample that took kLongSample
        std::atomic<Nanoseconds> long_end;
        Text samples;  // the batch's indices, as 64-bit numbers
        Text origins;  // theirs, each ended by a zero; or empty
        Text stack;    // packed
    };

    struct Sighting {
        std::int64_t slot = 0;
        Nanoseconds sample_start = 0;
        std::optional<SampleOrigin> sample;
        Stack stack;  // empty unless it was seen within this sample
    };

    // The descriptor, which the caller owns, of a file in memory. Writing appends to it, after the slots.
    // Both throw Error.
    static int make_file(std::int64_t slots);
    Board(int descriptor, std::int64_t slots);
    Board(const Board&) = delete;
    Board& operator=(const Board&) = delete;
    ~Board();

    std::span<Slot> slots() const { return slots_; }
    // Of that slot, or else of the one whose batch began first. Empty if it is making none.
    std::optional<Sighting> sight(std::optional<std::int64_t> slot) const;
    // How much of this time that slot's worker has spent in one long sample.
    Nanoseconds time_in_long_sample(std::int64_t slot, Nanoseconds from, Nanoseconds to) const;

private:
    std::span<Slot> slots_;
};

}  // namespace feedscope
