#pragma once
#include <fmt/format.h>

#include <cmath>
#include <limits>

#include "feedscope/pipeline/pipeline_file.h"
#include "feedscope/session/session_writer.h"
#include "support/helpers.h"

// Sessions as a Python script's loop leaves them, with the times that a test says.
namespace feedscope::test {

inline constexpr std::int64_t kRows = 4;

inline RunInfo watched_run() {
    RunInfo info{
        .name = "train",
        .pipeline = "[source]\nkind = 'synthetic'\n[loader]\nbatch_size = 4\n[tiers]\nram = 0\ndisk = 0\n",
        .source_kind = "watched",
        .source_path = "/data/photos",
        .workload = "script",
        .guard_action = "log",
        .device = "cpu",
        .host = "box",
        .cpus = 16,
        .started_at = unix_time(),
        .samples = 120,
        .steps_per_epoch = 30,
        .batch_size = kRows,
        .workers = 2,
        .prefetch = 4,
        .sampler_picks = 120,
        .own_transform = true,
        .script = "/home/me/train.py"};
    info.watched = {"ImageFolder", "SequentialSampler", true, 2, 2, false, false, "fork"};
    return info;
}

class ScriptSession {
public:
    ScriptSession(std::filesystem::path file, const RunInfo& info)
        : file_(std::move(file)), info_(info), recorder_({}), writer_(file_, info, recorder_) {
        recorder_.start_clock(clock_);
    }

    // Of the steps to come.
    Nanoseconds wait = 20 * kMs;
    Nanoseconds compute = 10 * kMs;
    Nanoseconds sync = 0;
    std::int64_t loss_every = 1;  // 0 for none

    const std::filesystem::path& file() const { return file_; }
    Recorder& recorder() { return recorder_; }
    double seconds() const { return recorder_.seconds_at(clock_); }

    // A rank takes every world_size-th sample, in order. Row r is in __getitem__ for r + 1 ms.
    void add_steps(std::int64_t epoch, std::int64_t count) {
        if (std::exchange(epoch_, epoch) != epoch) place_ = 0;
        for (const std::int64_t end = step_ + count; step_ < end; ++step_) {
            const bool has_loss = loss_every > 0 && step_ % loss_every == 0;
            recorder_.add_step(
                {step_, epoch, clock_, wait, compute, wait + compute,
                 has_loss ? std::optional(100.0 - static_cast<double>(step_)) : std::nullopt, false, sync},
                trace());
            clock_ += wait + compute;
        }
    }

    void pause(const std::string& kind, Nanoseconds length) {
        recorder_.add_loop_records({.pauses = {{step_ - 1, seconds(), to_seconds(length), kind}}});
        clock_ += length;
    }

    // Each worker shares 10 MiB with the training process, which has 100 of its own.
    void measure_memory(std::int64_t first_worker_mib, std::int64_t second_worker_mib) {
        recorder_.add_loop_records(
            {.memory = {
                 {seconds(), epoch_, -1, 1, 100 * kMiB, 110 * kMiB},
                 {seconds(), epoch_, 0, 2, first_worker_mib * kMiB, (first_worker_mib + 5) * kMiB},
                 {seconds(), epoch_, 1, 3, second_worker_mib * kMiB, (second_worker_mib + 5) * kMiB}}});
    }

    void violate(Violation violation) {
        violation.step = step_ - 1;
        violation.epoch = epoch_;
        violation.time_s = seconds();
        recorder_.add_findings({.violations = {std::move(violation)}});
    }

    const std::filesystem::path& finish() {
        recorder_.end(RunStatus::Finished, "");
        writer_.finish();
        return file_;
    }

private:
    BatchTrace trace() {
        BatchTrace trace{.requested = clock_,
                         .ready = clock_ + wait,
                         .workers = info_.workers,
                         .prefetch = info_.prefetch};
        for (std::uint32_t row = 1; row <= kRows; ++row)
            trace.picks.push_back({.sample = place_++ * info_.world_size + info_.rank,
                                   .miss = MissReason::TierOff,
                                   .read_us = row * 1000});
        const Span span{static_cast<std::int32_t>(step_ % info_.workers),
                        kRows,
                        clock_,
                        clock_ + wait,
                        {{wait * 6 / 10, 0, wait * 3 / 10, wait / 10, 0}}};
        trace.spans = {span};
        trace.costs[Task::Source] = {.count = kRows, .cpu = 2 * span.work[Stage::Read]};
        trace.costs[Task::Row] = {.count = kRows, .cpu = 2 * span.work[Stage::Transform]};
        trace.costs[Task::Finish] = {.count = kRows, .cpu = 2 * span.work[Stage::Collate]};
        trace.costs[Task::Loop] = trace.costs[Task::Process] = {.count = 1, .cpu = compute};
        return trace;
    }

    std::filesystem::path file_;
    RunInfo info_;
    Nanoseconds clock_ = now();
    std::int64_t step_ = 0;
    std::int64_t epoch_ = 0;
    std::int64_t place_ = 0;
    Recorder recorder_;
    SessionWriter writer_;
};

}  // namespace feedscope::test
