#pragma once
#include "feedscope/base/thread_time.h"
#include "feedscope/trace/costs.h"

namespace feedscope {

// What the training loop's thread and the whole process spend. It must stay on that thread.
class LoopMeter {
public:
    // Called for each step. Reading the clocks takes system calls, so quick steps are booked several at once.
    void book(PerTask<Cost>& costs, bool ends_epoch) {
        constexpr Nanoseconds kInterval = 20'000'000;
        ++steps_;
        if (!ends_epoch && now() < last_.wall + kInterval) return;
        const Clocks clocks;
        costs[Task::Loop] +=
            {.count = steps_, .cpu = clocks.cpu - last_.cpu, .queued = clocks.queued - last_.queued};
        costs[Task::Process] += {.count = steps_, .cpu = clocks.process - last_.process};
        last_ = clocks;
        steps_ = 0;
    }

private:
    struct Clocks {
        Nanoseconds wall = now();
        Nanoseconds cpu = thread_cpu_time();
        Nanoseconds queued = thread_queued_time();
        Nanoseconds process = process_cpu_time();
    };

    Clocks last_;
    std::int64_t steps_ = 0;
};

// How much of the cores nobody uses, which is all that more workers could have.
class IdleMeter {
public:
    void book(PerTask<Cost>& costs) {
        constexpr Nanoseconds kInterval = 250'000'000;
        if (now() < wall_ + kInterval) return;
        const IdleMeter next;
        if (next.idle_ > 0)
            costs[Task::Idle] += {.count = 1, .asleep = next.idle_ - idle_, .queued = next.wall_ - wall_};
        *this = next;
    }

private:
    Nanoseconds wall_ = now();
    Nanoseconds idle_ = idle_core_time();
};

}  // namespace feedscope
