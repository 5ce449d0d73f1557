#pragma once
#include <deque>

#include "feedscope/prefetch/array_loader.h"
#include "feedscope/record/loop_meter.h"
#include "feedscope/record/recorder.h"
#include "feedscope/run/checksummed_rows.h"
#include "feedscope/run/loop_model.h"
#include "feedscope/run/runner.h"
#include "feedscope/run/step_guards.h"

namespace feedscope {

// Feeds the workload and tells the recorder of each step. Steps are timed by the device's events and
// settled when those are done, so a GPU is never drained just to be measured.
// Its arguments must outlive it.
class TrainingLoop {
public:
    TrainingLoop(const Pipeline& pipeline, ArrayLoader& loader, LoopModel& model, Recorder& recorder,
                 const RunControl& control);

    RunEnd run();

    // Of the violation that stopped the run.
    const std::string& stop_reason() const noexcept { return stop_reason_; }

private:
    struct QueuedStep {
        StepTiming timing;
        ArrayBatch batch;
        bool ends_epoch = false;
        std::unique_ptr<DeviceEvent> started;
        std::unique_ptr<DeviceEvent> ended;
        // On their way to the host.
        std::unique_ptr<ModelStep> model;
        StepGuards::Check check;
        std::optional<StridedArray> viewed_rows;
        std::vector<ChecksumRow> checksum_rows;
    };

    RunEnd run_epochs();
    bool has_device_failed();
    void name_unfinished_steps();
    bool run_epoch(std::int64_t epoch);
    void queue(StepTiming timing, ArrayBatch batch, std::int64_t step_in_epoch, bool ends_epoch);
    void feed(QueuedStep& step);

    void settle(std::size_t most_left_queued);
    void record(QueuedStep& step);
    void record_without_step(Findings findings);
    void offer_views(const QueuedStep& step);
    void hold_while_paused();
    bool must_stop() const noexcept { return control_.stopped() || !stop_reason_.empty(); }

    const Pipeline& pipeline_;
    ArrayLoader& loader_;
    Device& device_;
    LoopModel& model_;
    Recorder& recorder_;
    const RunControl& control_;
    StepGuards guards_;
    ChecksummedRows checksummed_;
    LoopMeter meter_;

    std::deque<QueuedStep> queued_;
    std::unique_ptr<DeviceEvent> last_ended_;
    std::int64_t epoch_ = 0;
    std::int64_t next_step_ = 0;
    Nanoseconds resumed_at_ = 0;
    Nanoseconds next_snapshot_at_ = 0;
    bool was_single_step_ = false;
    std::string stop_reason_;
};

}  // namespace feedscope
