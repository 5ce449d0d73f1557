#pragma once
#include <deque>
#include <filesystem>
#include <memory>
#include <stop_token>

#include "feedscope/chart/chart.h"
#include "feedscope/pages/timeline/timeline_step.h"
#include "feedscope/trace/loop_records.h"

// Reads a session into lanes: the whole run coarsely, and the part in view as finely as it is drawn.
// Functions that take a session may throw SessionError, and keep it open for a few thousand steps at most.
namespace feedscope {

// A step from which the lanes can be read just as if they had been from the start.
struct Checkpoint {
    std::int64_t step = 0;
    double loop_free_at = 0;  // all earlier steps have ended
    double requested = 0;     // no later step has begun
};

// Consecutive steps, laid out in lanes.
class Tracks {
public:
    Tracks() = default;
    Tracks(const LanePlan& plan, double grain, const Checkpoint& start);

    const Lane& lane(int number) const { return lanes_[number]; }
    double grain() const { return grain_; }
    std::int64_t next_step() const { return next_step_; }
    double end() const { return loop_free_at_; }
    // Where no other step can have anything: workers go on to later batches once the last one is ready.
    TimeRange complete() const { return {start_, ended_ ? loop_free_at_ : last_ready_}; }

    // `roles` has one for each span. `traffic` may be null.
    void add(const StepRecord& step, std::span<const Span> spans, std::span<const SpanRole> roles,
             const Traffic* traffic = nullptr);
    // No step follows.
    void finish();
    void coarsen(double grain);

private:
    struct Queued {
        std::int64_t step;
        double delivered;
    };
    void advance_queue(double until);

    LanePlan plan_;
    std::vector<Lane> lanes_;
    double grain_ = 0;
    std::int64_t next_step_ = 0;
    double start_ = 0;
    double loop_free_at_ = 0;
    double last_ready_ = 0;
    double last_fed_ = 0;
    std::deque<Queued> queue_;
    bool ended_ = false;
};

// The steps with the longest waits, longest first.
class LongestWaits {
public:
    static constexpr std::size_t kKept = 20;

    void offer(const StepRecord& step);
    const std::vector<StepRecord>& steps() const { return steps_; }

private:
    std::vector<StepRecord> steps_;
};

// The run so far. Only its pauses grow with it, and its checkpoints, by a third of a byte for each step.
struct Timeline {
    RunInfo info;
    RunState state;
    LanePlan plan;
    Tracks tracks;
    std::int64_t stored_steps = 0;
    std::vector<Checkpoint> checkpoints;
    LongestWaits longest_waits;
    std::vector<Mark> epochs;  // of every `epoch_stride`th
    std::int64_t epoch_stride = 1;
    std::int64_t next_epoch = 0;
    Lane violations;
    std::int64_t violations_read = 0;
    std::int64_t most_in_flight = 0;  // of requests to a remote store
    std::vector<PauseRecord> pauses;

    bool has_steps() const { return !checkpoints.empty(); }
    bool is_caught_up() const { return tracks.next_step() >= stored_steps; }
    // The last one at or before the step. There are steps.
    const Checkpoint& checkpoint_for(std::int64_t step) const;
    // Null if there is none then.
    const PauseRecord* pause_at(double time) const;
};

// `before`, which may be null, and the steps that follow it: as many as take a moment to read.
// It begins again if the run has gained lanes.
Timeline read_on(const std::filesystem::path& session, const Timeline* before);

// Covers `window` and as much again on each side, more finely than `grain`. Goes on from `before` if that is
// not null and reaches there. Stopping leaves it short.
Tracks read_detail(const std::filesystem::path& session, const Timeline& timeline, const TimeRange& window,
                   double grain, const Tracks* before, const std::stop_token& stop);

// What is in memory to draw from.
struct TimelineData {
    std::shared_ptr<const Timeline> whole;
    std::shared_ptr<const Tracks> detail;

    // Whether read_detail() would improve on it, here or just beside. There are steps.
    bool lacks_detail(const TimeRange& window, double grain) const;
    // The best that there is, folded to `grain`. Each fold is widened to fill its multiple of that.
    Lane pieces(int lane, const TimeRange& window, double grain) const;
};

}  // namespace feedscope
