#pragma once
#include <deque>
#include <memory>
#include <optional>

#include "feedscope/run/picture_study.h"
#include "feedscope/run/step_guards.h"
#include "feedscope/script/delivery.h"

namespace feedscope {

// Our loader in a script's loop, with the guards and the snapshots that our own loop would add.
// One thread at a time may use it.
class ScriptLoader {
public:
    struct Taken {
        ArrayBatch batch;
        Delivery delivery;
    };

    // It has no last epoch. `begun` is when its set-up began. Throws as ArrayLoader does.
    ScriptLoader(LoaderParts parts, Nanoseconds begun);
    ScriptLoader(const ScriptLoader&) = delete;
    ScriptLoader& operator=(const ScriptLoader&) = delete;
    // If a read does not return, the loader is left behind for good, with its thread.
    ~ScriptLoader();

    const RunInfo& info() const noexcept { return info_; }
    // Any thread may ask it for origins.
    const std::shared_ptr<ArrayLoader>& loader() const noexcept { return loader_; }
    // It has not begun.
    const std::shared_ptr<PictureStudy>& study() const noexcept { return study_; }

    // For a source that is known to draw random numbers: the purity guard reads some samples twice at once,
    // where its usual few checks might miss a rare change. The first epoch then stops before its first batch.
    void probe_purity();

    void add_decision(Decision decision) { findings_.decisions.push_back(std::move(decision)); }

    // The session's epochs must rise, so it may know this one by another number. It waits for the reads of an
    // epoch that was left, unless loader()->settles_within() has.
    void start(std::uint64_t epoch, std::int64_t first_step, std::int64_t recorded_epoch);
    // Tells the workers to stop, unless the epoch is at its end.
    void leave();

    // Empty at the end, and once there is a stop_reason(). On the host that is before the bad batch is given
    // out; on a GPU, a few steps after. A worker's exception is thrown at its batch.
    // `while_waiting` is called now and then, and may throw.
    std::optional<Taken> next(const std::function<void()>& while_waiting);
    // Of the violation that stopped the epoch.
    const std::string& stop_reason() const noexcept { return stop_reason_; }

    // All since the last call, with their steps set.
    Findings take_findings();

private:
    // A batch whose guards' results are on their way from the device.
    struct Unjudged {
        std::int64_t step = 0;
        ArrayBatch batch;
        StepGuards::Check check;
        std::unique_ptr<DeviceEvent> checked;
    };

    Delivery snapshot(ArrayBatch& batch);
    void judge(std::size_t most_left);
    void add(Findings found, std::int64_t step);

    const std::function<void()>* while_waiting_ = nullptr;
    const Pipeline settings_;
    const std::shared_ptr<PictureStudy> study_;
    const std::shared_ptr<ArrayLoader> loader_;
    const RunInfo info_;
    StepGuards guards_;
    ChecksummedRows checksummed_;
    SnapshotClock snapshots_;

    std::unique_ptr<ArrayLoader::Epoch> epoch_;
    std::int64_t recorded_epoch_ = 0;
    std::int64_t step_in_epoch_ = 0;
    std::int64_t next_step_ = 0;
    std::deque<Unjudged> unjudged_;
    Findings findings_;
    std::string stop_reason_;
    std::optional<Violation> impurity_;
};

}  // namespace feedscope
