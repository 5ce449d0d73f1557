#pragma once
#include <deque>
#include <set>

#include "feedscope/script/board.h"
#include "feedscope/script/script_session.h"
#include "feedscope/script/stack_reader.h"

namespace feedscope {

// Tells the terminal and the session when a watched loader's batch is long overdue, or its loop stops asking.
// Its thread needs no GIL. Any thread may call it.
class StallWatch {
public:
    // It calls `open_session` if there is a stall before there is a session. That may wait for the GIL.
    StallWatch(std::optional<PythonLayout> layout, std::function<void()> open_session);

    // The session must live until the next such call, or until stop().
    void tell_also(ScriptSession& session, std::string source_path);

    // The loop's own thread need not be the one that asks.
    void ask(std::int64_t step, std::uintptr_t loop_thread, bool is_first);
    // Where the batch is being made, as for Board::sight().
    void await(std::shared_ptr<const Board> board, std::optional<std::int64_t> slot, bool has_workers);
    // `making` is the time that it took its worker.
    void deliver(Nanoseconds making);
    // The pass is over, or the wait has ended in an error.
    void rest();
    // Once it returns, the session has a stall only if that is what the user interrupted.
    void stop(bool was_interrupted);

    // The script is known to be busy: with another loader, or in a pause of its own. These nest.
    static void begin_other_work() noexcept;
    static void end_other_work() noexcept;

private:
    enum class Phase { Resting, Waiting, InStep };

    // The latest times of one kind.
    class Recent {
    public:
        void add(Nanoseconds time);
        bool empty() const { return times_.empty(); }
        double mean_ms() const;
        // What one must exceed to be far beyond them.
        Nanoseconds limit() const;

    private:
        std::deque<Nanoseconds> times_;
    };

    void check();
    std::optional<Stall> overdue_batch(Nanoseconds waited);
    std::optional<Stall> idle_loop(Nanoseconds idle);
    void turn_to(Phase phase);
    void write(const std::optional<Stall>& stall);

    std::mutex mutex_;
    std::unique_ptr<StackReader> reader_;
    std::function<void()> open_session_;
    ScriptSession* session_ = nullptr;
    std::string source_path_;

    Phase phase_ = Phase::Resting;
    Nanoseconds since_ = now();
    std::int64_t step_ = 0;
    std::uintptr_t loop_thread_ = 0;
    bool is_first_ = true;  // of its pass
    std::shared_ptr<const Board> board_;
    std::optional<std::int64_t> slot_;
    bool has_workers_ = false;
    Recent waits_, makings_, steps_;
    Nanoseconds first_wait_ = 0;

    std::optional<Stall> stall_;  // kept while resting, until the loop goes on
    bool is_written_ = false;
    std::set<std::string> told_;
    bool has_told_ = false;  // of this one
    std::jthread thread_;
};

}  // namespace feedscope
