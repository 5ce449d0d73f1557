#pragma once
#include <filesystem>
#include <thread>

#include "feedscope/prefetch/array_loader.h"
#include "feedscope/record/loop_meter.h"
#include "feedscope/run/picture_study.h"
#include "feedscope/script/delivery.h"
#include "feedscope/session/session_writer.h"

namespace feedscope {

// The violation that a sample explains, by one row of the field, which is on the host and keeps its dimension
// 0.
Violation with_evidence(Violation effect, const StridedArray& row);

// Of a batch whose fields are on the host.
KeptBatch kept_batch(std::int64_t step, const ArrayBatch& batch, std::span<const std::string> origins);

// Gives this step to the records that were made of a batch before its step was known.
LoopRecords of_step(LoopRecords records, std::int64_t step, std::int64_t epoch);

// The session of a loop that is a script's own. One thread at a time may use it.
class ScriptSession {
public:
    // Time counts from `begun`. `loader` and its `study` are null for a watched one.
    // It replaces `file`, which the caller has claimed. Throws SessionError or FileError.
    ScriptSession(const std::filesystem::path& file, const RunInfo& info, Nanoseconds begun,
                  std::shared_ptr<ArrayLoader> loader, const std::shared_ptr<PictureStudy>& study = {});

    Recorder& recorder() noexcept { return recorder_; }
    // Whether the file can no longer be written, of which finish() gives the reason.
    bool has_failed() const noexcept { return writer_.has_failed(); }

    // Once the device has finished the step.
    void add_step(const StepTiming& timing, Delivery delivery);
    // After a pause, so that its CPU time is not taken for the steps'.
    void restart_meter();

    // Their steps are set already. They are given the present time.
    void add_findings(Findings findings);

    // As record_unfinished_step(). The batch has only what is on the host, which may be its keys alone.
    void keep_unfinished(std::int64_t step, const ArrayBatch& batch, std::span<const std::string> origins);

    // As SessionWriter::flush().
    void flush() { writer_.flush(recorder_); }

    // Throws SessionError if recording had stopped early.
    void finish(RunStatus status, std::string message);

private:
    const Nanoseconds begun_;
    const std::shared_ptr<ArrayLoader> loader_;
    Recorder recorder_;
    SessionWriter writer_;
    LoopMeter meter_;
    IdleMeter idle_meter_;
    std::thread::id metered_thread_ = std::this_thread::get_id();
};

}  // namespace feedscope
