#include "feedscope/prefetch/part_meter.h"

#include <algorithm>
#include <utility>

#include "feedscope/base/calibration.h"
#include "feedscope/base/thread_time.h"

namespace feedscope {
namespace {

// From here on, two system calls add little to a read.
constexpr Nanoseconds kSlowRead = 100'000;

constexpr std::array kTasksOfAPart{Task::Measure,  Task::Source,  Task::DiskFirstRead, Task::DiskRead,
                                   Task::DiskFill, Task::RamFill, Task::Decode,        Task::Row};
constexpr std::array kOtherReads{Task::Measure, Task::DiskFirstRead, Task::DiskRead};

Nanoseconds part_of(Nanoseconds amount, Nanoseconds part, Nanoseconds whole) {
    return whole > 0 ? static_cast<Nanoseconds>(static_cast<double>(amount) * static_cast<double>(part) /
                                                static_cast<double>(whole))
                     : 0;
}

}  // namespace

PartMeter::PartMeter() : booked_cpu_(thread_cpu_time()) {}

PartMeter::Clocks PartMeter::clocks(bool with_queued) noexcept {
    // A thread often loses its core as it returns from a system call. A wait that falls between two of the
    // readings would be taken for sleep, so they are then taken again.
    constexpr Nanoseconds kUndisturbed = 100'000;
    for (int tries_left = 3;; --tries_left) {
        const Nanoseconds cpu = thread_cpu_time();
        const Nanoseconds before = now();
        if (!with_queued) return {before, cpu, 0};
        const Nanoseconds queued = thread_queued_time();
        if (const Nanoseconds wall = now(); wall - before < kUndisturbed || tries_left == 0)
            return {wall, cpu, queued};
    }
}

void PartMeter::begin(Span& span, bool may_sleep) {
    may_sleep_ = may_sleep;
    wall_ = {};
    decoding_ = probing_ = awaiting_turns_ = slow_reads_wall_ = slow_reads_cpu_ = 0;
    start_ = clocks(may_sleep);
    costs_[Task::Handover] += {.count = 1, .cpu = std::max<Nanoseconds>(start_.cpu - booked_cpu_, 0)};
    span.start = start_.wall;
}

void PartMeter::book(Task task, Nanoseconds wall, std::int64_t count, std::int64_t bytes) {
    wall_[task] += wall;
    costs_[task] += {count, bytes};
}

void PartMeter::begin_read() noexcept {
    if (reads_are_slow_) read_began_at_cpu_ = thread_cpu_time();
}

void PartMeter::end_read(Nanoseconds wall, Nanoseconds decoding) noexcept {
    decoding_ += decoding;
    if (std::exchange(reads_are_slow_, wall >= kSlowRead)) {
        slow_reads_cpu_ += std::min(thread_cpu_time() - read_began_at_cpu_, wall);
        slow_reads_wall_ += wall;
    }
}

PerTask<Nanoseconds> PartMeter::split_sleep(Nanoseconds asleep) const {
    PerTask<Nanoseconds> split;
    split[Task::Source] =
        std::min({asleep, wall_[Task::Source] - decoding_, wall_[Task::Source] - slow_reads_cpu_});
    asleep -= split[Task::Source];
    Nanoseconds reading = 0;
    for (const Task task : kOtherReads) reading += wall_[task];
    for (const Task task : kOtherReads)
        split[task] = part_of(std::min(asleep, reading), wall_[task], reading);
    // Writes wait for storage as well.
    split[Task::DiskFill] = std::clamp<Nanoseconds>(asleep - reading, 0, wall_[Task::DiskFill]);
    return split;
}

PerTask<Nanoseconds> PartMeter::split_cpu(Nanoseconds cpu, const PerTask<Nanoseconds>& asleep) const {
    PerTask<Nanoseconds> awake;
    for (const Task task : kTasksOfAPart) awake[task] = wall_[task] - asleep[task];
    awake[Task::Source] = std::min(awake[Task::Source], wall_[Task::Source] - slow_reads_wall_);
    const Nanoseconds unplaced = std::max<Nanoseconds>(cpu - slow_reads_cpu_, 0);
    const Nanoseconds all_awake = awake.sum() + probing_;
    PerTask<Nanoseconds> split;
    for (const Task task : kTasksOfAPart) split[task] = part_of(unplaced, awake[task], all_awake);
    split[Task::Source] += slow_reads_cpu_;
    return split;
}

void PartMeter::end(Span& span, Stage stage, std::optional<std::int64_t> rows) {
    const Clocks end = clocks(may_sleep_);
    booked_cpu_ = end.cpu;
    span.end = end.wall;
    const Nanoseconds length = span.end - span.start - awaiting_turns_;
    // Hits are too quick to time singly, so making rows is what is left of the span.
    if (rows) book(Task::Row, std::max<Nanoseconds>(length - probing_ - wall_.sum(), 0), *rows, 0);

    const Nanoseconds on_core = end.cpu - start_.cpu;
    const Nanoseconds off_core = std::max<Nanoseconds>(length - on_core, 0);
    const PerTask<Nanoseconds> asleep =
        split_sleep(may_sleep_ ? std::max<Nanoseconds>(off_core - (end.queued - start_.queued), 0) : 0);
    const PerTask<Nanoseconds> cpu = split_cpu(on_core, asleep);
    for (const Task task : kTasksOfAPart) {
        costs_[task] += {.cpu = cpu[task],
                         .asleep = asleep[task],
                         .queued = std::max<Nanoseconds>(wall_[task] - cpu[task] - asleep[task], 0)};
    }

    // A read that slept has also waited for a core as it woke, so its wall time says little of its CPU time.
    const bool has_slept = asleep[Task::Source] > (wall_[Task::Source] - decoding_) / 10;
    span.cpu[Stage::Decode] = has_slept ? std::min(decoding_, cpu[Task::Source])
                                        : part_of(cpu[Task::Source], decoding_, wall_[Task::Source]);
    span.work[Stage::Decode] = decoding_;
    span.cpu[Stage::Read] = -span.cpu[Stage::Decode];
    span.work[Stage::Read] = -decoding_;
    for (const Task task : kTasksOfAPart) {
        const Stage own = task == Task::Decode                              ? Stage::Decode
                          : task == Task::Row                               ? stage
                          : task == Task::RamFill || task == Task::DiskFill ? Stage::Collate
                                                                            : Stage::Read;
        span.work[own] += wall_[task];
        span.cpu[own] += cpu[task];
        span.asleep[own] += asleep[task];
    }
    gauge_the_core(end.cpu);
}

void PartMeter::gauge_the_core(Nanoseconds time) noexcept {
    // Of the thread's CPU time, so that it costs the same small share however many workers there are.
    constexpr Nanoseconds kInterval = 4'000'000;
    constexpr int kInterrupted = 3;
    if (time < next_calibration_) return;
    next_calibration_ = time + kInterval;
    const Nanoseconds taken = time_calibration();
    quickest_calibration_ = quickest_calibration_ > 0 ? std::min(quickest_calibration_, taken) : taken;
    if (taken > kInterrupted * quickest_calibration_) return;
    costs_[Task::Calibration] += {.count = 1, .cpu = taken};
    booked_cpu_ += taken;
}

void PartMeter::book_planning(Nanoseconds wall, std::int64_t picks) noexcept {
    costs_[Task::Plan] += {.count = picks, .cpu = wall};
    booked_cpu_ += wall;
}

void PartMeter::book_finishing(const Clocks& before, std::int64_t rows) noexcept {
    const Clocks after = clocks(true);
    const Nanoseconds cpu = after.cpu - before.cpu;
    const Nanoseconds queued = after.queued - before.queued;
    costs_[Task::Finish] +=
        {rows, 0, cpu, std::max<Nanoseconds>(after.wall - before.wall - cpu - queued, 0), queued};
    booked_cpu_ += cpu;
}

PerTask<Cost> PartMeter::take_costs() noexcept {
    return std::exchange(costs_, {});
}

}  // namespace feedscope
