#pragma once
#include <optional>

#include "feedscope/trace/batch_trace.h"

namespace feedscope {

// Splits one worker's time into computing, sleeping and waiting for a core, by task. CPU clocks are system
// calls, so they are read once for a part and around slow reads; the wall clock apportions the rest.
// It must be made and used on the worker's thread.
class PartMeter {
public:
    PartMeter();

    // `may_sleep` if the part reads files.
    void begin(Span& span, bool may_sleep);
    // What is not booked by then went into `rows` rows of `stage`, or without that count into waiting.
    void end(Span& span, Stage stage, std::optional<std::int64_t> rows);

    // Within a part.
    void book(Task task, Nanoseconds wall, std::int64_t count, std::int64_t bytes);
    void book_probe(Nanoseconds wall) noexcept { probing_ += wall; }
    void book_turn(Nanoseconds wall) noexcept { awaiting_turns_ += wall; }
    // Around a read from the source, before it is booked.
    void begin_read() noexcept;
    void end_read(Nanoseconds wall, Nanoseconds decoding) noexcept;

    // Between parts.
    void book_planning(Nanoseconds wall, std::int64_t picks) noexcept;
    template <class Work>
    void time_finishing(std::int64_t rows, Work work) {
        const Clocks before = clocks(true);
        work();
        book_finishing(before, rows);
    }

    // Since the last call.
    PerTask<Cost> take_costs() noexcept;

private:
    struct Clocks {
        Nanoseconds wall = 0;
        Nanoseconds cpu = 0;
        Nanoseconds queued = 0;
    };

    static Clocks clocks(bool with_queued) noexcept;
    void gauge_the_core(Nanoseconds time) noexcept;
    void book_finishing(const Clocks& before, std::int64_t rows) noexcept;
    PerTask<Nanoseconds> split_sleep(Nanoseconds asleep) const;
    PerTask<Nanoseconds> split_cpu(Nanoseconds cpu, const PerTask<Nanoseconds>& asleep) const;

    PerTask<Cost> costs_;
    Nanoseconds booked_cpu_;  // the thread's clock, as far as it is accounted for
    bool reads_are_slow_ = true;
    Nanoseconds next_calibration_ = 0;
    Nanoseconds quickest_calibration_ = 0;

    // Of the current part.
    Clocks start_;
    bool may_sleep_ = false;
    PerTask<Nanoseconds> wall_;
    Nanoseconds decoding_ = 0;
    Nanoseconds probing_ = 0;
    Nanoseconds awaiting_turns_ = 0;
    Nanoseconds read_began_at_cpu_ = 0;
    Nanoseconds slow_reads_wall_ = 0;
    Nanoseconds slow_reads_cpu_ = 0;
};

}  // namespace feedscope
