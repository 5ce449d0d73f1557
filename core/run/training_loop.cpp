#include "feedscope/run/training_loop.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "feedscope/run/view_records.h"
#include "feedscope/tensor/tensors.h"

namespace feedscope {
namespace {

// Enough to keep a GPU busy; each one holds a batch.
constexpr std::size_t kMostQueuedSteps = 2;

constexpr std::int64_t kViewsPerLook = 16;
constexpr Nanoseconds kLookInterval = 1'000'000'000;
constexpr auto kPausePoll = std::chrono::milliseconds(10);

}  // namespace

TrainingLoop::TrainingLoop(const Pipeline& pipeline, DataLoader& loader, Workload& workload,
                           Recorder& recorder, const RunControl& control)
    : pipeline_(pipeline),
      loader_(loader),
      device_(loader.device()),
      workload_(workload),
      recorder_(recorder),
      control_(control),
      finite_(loader.recipe()) {}

RunEnd TrainingLoop::run() {
    last_ended_ = device_.mark(Stream::Compute);
    bool is_whole = true;
    for (std::int64_t epoch = 0; epoch < pipeline_.run.epochs && is_whole; ++epoch)
        is_whole = run_epoch(epoch);
    settle(0);
    if (!stop_reason_.empty()) return RunEnd::StoppedByGuard;
    return is_whole ? RunEnd::Finished : RunEnd::StoppedByUser;
}

bool TrainingLoop::run_epoch(std::int64_t epoch) {
    DataLoader::Epoch batches = loader_.epoch(epoch);
    for (std::int64_t step = 0; step < loader_.schedule().steps(); ++step) {
        if (control_.paused()) hold_while_paused();
        if (must_stop()) return false;
        const Nanoseconds asked = now();
        std::optional<Batch> batch = batches.next();
        if (!batch) return false;
        const bool paused = batch->trace().requested < resumed_at_;
        queue({.step = next_step_++, .epoch = epoch, .asked = asked, .wait = now() - asked, .paused = paused},
              std::move(*batch));
        settle(kMostQueuedSteps);
    }
    return true;
}

void TrainingLoop::queue(StepTiming timing, Batch batch) {
    QueuedStep step{timing, std::move(batch), device_.mark(Stream::Compute)};
    const std::int64_t rows = std::ssize(step.batch.keys());
    step.screened = finite_.screen(step.batch);
    const at::Tensor loss = rows > 0 ? workload_.step(step.batch) : at::Tensor();
    if (loss.defined()) step.loss = copy_to_host_async(loss);

    const bool is_last = next_step_ == pipeline_.run.epochs * loader_.schedule().steps();
    if (rows > 0 && (timing.asked >= next_look_at_ || is_last)) {
        next_look_at_ = timing.asked + kLookInterval;
        if (device_.info().kind == DeviceKind::Cuda) {
            const DeviceMemory memory = device_.memory();
            recorder_.set_device_bytes(memory.total_bytes - memory.free_bytes);
        }
        if (pipeline_.run.record) {
            const at::Tensor& field = step.batch[loader_.recipe().main_field()];
            step.viewed_rows = copy_to_host_async(field.narrow(0, 0, std::min(rows, kViewsPerLook)));
        }
    }
    step.ended = device_.mark(Stream::Compute);
    queued_.push_back(std::move(step));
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
    last_ended_ = std::move(step.ended);
    if (step.loss.defined()) timing.loss = step.loss.item<double>();
    if (step.viewed_rows.defined()) offer_views(step);

    for (Violation& violation : finite_.judge(step.batch, step.screened, timing.loss)) {
        violation.step = timing.step;
        violation.epoch = timing.epoch;
        violation.time_s = recorder_.seconds_at(timing.asked);
        if (pipeline_.guards.action == GuardAction::Stop && stop_reason_.empty()) {
            stop_reason_ =
                fmt::format("the {} guard fired at step {}: {}{}", violation.guard, timing.step,
                            violation.message, violation.origin.empty() ? "" : ", from " + violation.origin);
        }
        recorder_.add_violation(std::move(violation));
    }
    recorder_.add_step(timing, std::move(step.batch.trace()));
}

void TrainingLoop::offer_views(const QueuedStep& step) {
    std::vector<ViewRecord> views;
    for (std::int64_t row = 0; row < step.viewed_rows.size(0); ++row) {
        views.push_back(
            {step.timing.step, row, step.batch.keys()[row], step.batch.trace().picks[row].served});
    }
    recorder_.offer_views(
        [views = std::move(views), rows = step.viewed_rows, &recipe = loader_.recipe()]() mutable {
            add_thumbnails(views, recipe, bytes_of(rows));
            return std::move(views);
        });
}

void TrainingLoop::hold_while_paused() {
    settle(0);
    recorder_.set_paused(true);
    while (control_.paused() && !must_stop()) std::this_thread::sleep_for(kPausePoll);
    recorder_.set_paused(false);
    resumed_at_ = now();
    last_ended_ = device_.mark(Stream::Compute);
}

}  // namespace feedscope
