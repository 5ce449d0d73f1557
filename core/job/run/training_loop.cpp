#include "feedscope/run/training_loop.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "feedscope/base/error.h"
#include "feedscope/base/suspension.h"
#include "feedscope/device/array_copies.h"
#include "feedscope/record/unfinished_step.h"
#include "feedscope/run/view_records.h"

namespace feedscope {
namespace {

// Enough to keep a GPU busy; each one holds a batch.
constexpr std::size_t kMostQueuedSteps = 2;

constexpr std::int64_t kViewsPerSnapshot = 16;
constexpr Nanoseconds kSnapshotInterval = 1'000'000'000;
// Past this, thumbnails each second would take a hundredth of two cores.
constexpr std::int64_t kLargeSnapshot = 4 * kMiB;
constexpr auto kPausePoll = std::chrono::milliseconds(10);

}  // namespace

TrainingLoop::TrainingLoop(const Pipeline& pipeline, ArrayLoader& loader, LoopModel& model,
                           Recorder& recorder, const RunControl& control)
    : pipeline_(pipeline),
      loader_(loader),
      device_(loader.device()),
      model_(model),
      recorder_(recorder),
      control_(control),
      guards_(pipeline.guards, loader, &model),
      checksummed_(loader) {}

RunEnd TrainingLoop::run() {
    try {
        return run_epochs();
    } catch (const std::exception&) {
        if (has_device_failed()) name_unfinished_steps();
        throw;
    }
}

bool TrainingLoop::has_device_failed() {
    try {
        device_.mark(Stream::Compute)->done();
        return false;
    } catch (const DeviceError&) {
        return true;
    }
}

void TrainingLoop::name_unfinished_steps() {
    for (const QueuedStep& step : queued_) {
        std::vector<std::string> origins;
        origins.reserve(step.batch.keys.size());
        for (const PickKey& key : step.batch.keys)
            origins.push_back(loader_.recipe().reader().origin(key.sample));
        record_unfinished_step(recorder_, kept_rows(step.timing.step, step.batch.keys, origins));
    }
}

RunEnd TrainingLoop::run_epochs() {
    last_ended_ = device_.mark(Stream::Compute);
    bool is_whole = true;
    try {
        for (std::int64_t epoch = 0; epoch < pipeline_.run.epochs && is_whole; ++epoch)
            is_whole = run_epoch(epoch);
    } catch (const GuardError& error) {
        // The loader could not make the batch, so no action lets the run go on.
        settle(0);
        if (stop_reason_.empty()) stop_reason_ = error.what();
        record_without_step({.violations = {error.violation()}});
    }
    settle(0);
    record_without_step(loader_.take_last_findings());
    if (!stop_reason_.empty()) return RunEnd::StoppedByGuard;
    return is_whole ? RunEnd::Finished : RunEnd::StoppedByUser;
}

void TrainingLoop::record_without_step(Findings findings) {
    for (Violation& violation : findings.violations) {
        violation.step = next_step_;
        violation.epoch = epoch_;
        violation.time_s = recorder_.seconds_at(now());
        guards_.illustrate(violation);
    }
    for (Decision& decision : findings.decisions) decision.step = next_step_;
    recorder_.add_findings(std::move(findings));
}

bool TrainingLoop::run_epoch(std::int64_t epoch) {
    ArrayLoader::Epoch batches = loader_.epoch(epoch);
    epoch_ = epoch;
    for (std::int64_t step = 0; !batches.is_over(); ++step) {
        if (control_.paused() || was_single_step_) hold_while_paused();
        if (must_stop()) return false;
        const Nanoseconds asked = now();
        std::optional<ArrayBatch> batch = batches.next();
        if (!batch) return !must_stop();
        if (next_step_ == 0) recorder_.note_first_batch(batch->trace.used_bytes);
        const bool paused = batch->trace.requested < resumed_at_;
        queue({.step = next_step_++, .epoch = epoch, .asked = asked, .wait = now() - asked, .paused = paused},
              std::move(*batch), step, batches.is_over());
        settle(kMostQueuedSteps);
    }
    return true;
}

void TrainingLoop::queue(StepTiming timing, ArrayBatch batch, std::int64_t step_in_epoch, bool ends_epoch) {
    QueuedStep& step =
        queued_.emplace_back(QueuedStep{timing, std::move(batch), ends_epoch, device_.mark(Stream::Compute)});
    const std::int64_t rows = std::ssize(step.batch.keys);
    step.check = guards_.begin_check(step.batch);
    if (pipeline_.run.record) step.checksum_rows = checksummed_.copy_rows(step.batch, step_in_epoch, device_);
    if (rows > 0) feed(step);

    const bool is_last = ends_epoch && epoch_ + 1 == pipeline_.run.epochs;
    if (rows > 0 && (timing.asked >= next_snapshot_at_ || is_last)) {
        const bool is_large =
            std::min(rows, kViewsPerSnapshot) * loader_.recipe().row_bytes() > kLargeSnapshot;
        next_snapshot_at_ = timing.asked + (is_large ? 2 : 1) * kSnapshotInterval;
        const StridedArray& field = step.batch.fields[loader_.recipe().main_field()];
        if (pipeline_.run.record && field.is_readable) {
            const StridedArray viewed = field.rows(0, std::min(rows, kViewsPerSnapshot));
            // A transform may write to its output again before the session's thread has read it.
            step.viewed_rows =
                loader_.has_transform() ? own_copy(viewed, device_) : on_its_way_to_host(viewed, device_);
        }
    }
    step.ended = device_.mark(Stream::Compute);
}

void TrainingLoop::feed(QueuedStep& step) {
    const LoopModel::Guarding guarding{
        pipeline_.guards.finite,
        std::ranges::count(step.check.found.violations, "labels", &Violation::guard) > 0};
    for (;;) {
        try {
            step.model = model_.step(step.batch, guarding);
            return;
        } catch (const std::exception& error) {
            if (!loader_.framework().is_out_of_memory(error) || !loader_.make_room()) throw;
        }
    }
}

void TrainingLoop::settle(std::size_t most_left_queued) {
    while (!queued_.empty() && (queued_.size() > most_left_queued || queued_.front().ended->done())) {
        queued_.front().ended->wait();
        record(queued_.front());
        queued_.pop_front();
    }
}

void TrainingLoop::record(QueuedStep& step) {
    StepTiming& timing = step.timing;
    // While the device is still busy with earlier steps, the host's waiting costs nothing.
    timing.wait = std::min(timing.wait, step.started->since(*last_ended_));
    timing.compute = step.ended->since(*step.started);
    timing.wall = step.ended->since(*last_ended_);
    timing.paused |= was_suspended(std::min(now() - timing.wall, step.batch.trace.requested), now());
    last_ended_ = std::move(step.ended);
    if (step.model) timing.loss = step.model->loss();
    if (step.viewed_rows) offer_views(step);
    for (ChecksumRow& row : step.checksum_rows)
        recorder_.add_checksum([row = std::move(row), at = timing.step] { return record_of(row, at); });

    BatchTrace& trace = step.batch.trace;
    Findings found = guards_.judge(step.batch, step.check, step.model.get());
    trace.take_from(found);
    for (Violation& violation : trace.violations) {
        guards_.illustrate(violation);
        violation.step = timing.step;
        if (pipeline_.guards.action == GuardAction::Stop && !violation.was_healed() && stop_reason_.empty())
            stop_reason_ = violation.sentence();
    }
    meter_.book(trace.costs, step.ends_epoch);
    recorder_.add_step(timing, std::move(trace));
}

void TrainingLoop::offer_views(const QueuedStep& step) {
    std::vector<ViewRecord> views;
    views.reserve(step.viewed_rows->row_count());
    for (std::int64_t row = 0; row < step.viewed_rows->row_count(); ++row) {
        views.push_back({step.timing.step, row, step.batch.keys[row], step.batch.trace.picks[row].served});
    }
    recorder_.offer_views([views = std::move(views), rows = *step.viewed_rows, &loader = loader_]() mutable {
        add_thumbnails(views, loader, rows);
        return std::move(views);
    });
}

void TrainingLoop::hold_while_paused() {
    settle(0);
    recorder_.set_paused(true);
    while (control_.paused() && !must_stop() && !control_.take_step())
        std::this_thread::sleep_for(kPausePoll);
    // A single step leaves the run paused, and is taken in order to be looked at.
    was_single_step_ = control_.paused();
    if (was_single_step_) next_snapshot_at_ = 0;
    recorder_.set_paused(was_single_step_);
    resumed_at_ = now();
    last_ended_ = device_.mark(Stream::Compute);
}

}  // namespace feedscope
