#pragma once
#include <mutex>
#include <thread>

#include "feedscope/script/board.h"
#include "feedscope/script/stack_reader.h"

namespace feedscope {

// A slot of a Board as its own worker holds it. It times the samples of each batch, and a thread of its own
// samples the worker's stack: every 2 ms at first, and later less often, down to ten times a second.
class Seat {
public:
    // The stacks are packed, so that they can go to the script. `place` is as on the Board.
    struct Look {
        std::string stack;
        std::int64_t place = 0;
        bool is_asleep = false;
        Nanoseconds time = 0;
    };

    // `run_start` is when the first of the loader's passes began. Without a layout no stack is sampled.
    // Throws FileError.
    Seat(std::shared_ptr<Board> board, std::int64_t slot, std::optional<PythonLayout> layout,
         Nanoseconds run_start);

    // The rest is for the thread that makes the batches. `base` is as for StackReader::read().
    void begin_batch(std::uintptr_t thread_state, std::uintptr_t base, std::span<const std::int64_t> samples,
                     std::string_view origins);
    void begin_sample() noexcept;
    void end_sample();
    // In between, neither samples' times nor stacks count. Returns the time of all such pauses.
    void pause() noexcept { paused_at_ = now(); }
    Nanoseconds resume() noexcept { return paused_ += now() - paused_at_.exchange(0); }
    // Returns the samples' times, and the looks.
    std::pair<std::vector<Nanoseconds>, std::vector<Look>> end_batch();

    std::int64_t place() const noexcept { return slot_.place; }
    // As thread_queued_time().
    Nanoseconds queued_time() const;

private:
    class ThreadFiles;

    void sample_stacks(const std::stop_token& stop, StackReader& reader);
    void look(StackReader& reader, Nanoseconds time);

    const std::shared_ptr<Board> board_;
    Board::Slot& slot_;
    const Nanoseconds run_start_;
    std::atomic<std::uintptr_t> thread_state_ = 0;
    std::atomic<std::uintptr_t> base_ = 0;
    std::atomic<Nanoseconds> paused_at_ = 0;
    Nanoseconds paused_ = 0;
    Nanoseconds paused_before_sample_ = 0;
    std::vector<Nanoseconds> times_;

    std::mutex mutex_;
    std::vector<Look> looks_;
    std::shared_ptr<const ThreadFiles> files_;
    std::jthread sampler_;
};

}  // namespace feedscope
