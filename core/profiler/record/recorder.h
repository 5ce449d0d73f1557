#pragma once
#include <atomic>
#include <functional>
#include <mutex>
#include <optional>
#include <vector>

#include "feedscope/pick/data_count.h"
#include "feedscope/trace/epoch_totals.h"
#include "feedscope/trace/loop_records.h"
#include "feedscope/trace/picture_records.h"
#include "feedscope/trace/records.h"

namespace feedscope {

// What the training loop measured of one step.
struct StepTiming {
    std::int64_t step = 0;
    std::int64_t epoch = 0;
    Nanoseconds asked = 0;
    Nanoseconds wait = 0;
    Nanoseconds compute = 0;
    Nanoseconds wall = 0;  // since the step before ended, without any pause
    std::optional<double> loss;
    bool paused = false;
    Nanoseconds sync = 0;
    Phases phases;
};

struct TracedStep {
    StepRecord record;
    std::vector<PickTrace> picks;
    std::vector<Span> spans;  // counted from the start of the run
    std::vector<Move> moves;
};

// All that has happened since the last drain.
struct Recording {
    RunState state;
    std::vector<TracedStep> steps;
    std::vector<StepTraffic> traffic;  // of those steps that had any
    std::vector<EpochRecord> epochs;   // those that changed
    std::optional<OccupancyRecord> occupancy;
    std::optional<DeviceLoad> device;  // if it was looked at
    std::int64_t most_workers = 0;
    std::int64_t deepest_prefetch = 0;
    std::vector<ViewRecord> views;
    std::vector<ChecksumRecord> checksums;
    std::vector<SkippedSample> skipped;
    std::vector<SampleOrigin> origins;
    Findings findings;
    LoopRecords loop;
    PictureRecords pictures;
    DataCount count;
};

// The mailbox between the training loop and the one thread that drains it. The loop's calls only move
// data under a lock that workers never take; sums, checksums and thumbnails are made by drain().
class Recorder {
public:
    struct Options {
        bool keep_steps = true;
        std::int64_t cores = 1;  // that the workers have between them
        // With more picks than this undrained, a step loses its picks and spans, and they are counted as
        // lost. Its totals, and violations, are never dropped.
        std::int64_t backlog_picks = 4'000'000;
        // If set, drain() asks it for the origins of each step's slowest reads.
        std::function<std::string(std::int64_t sample)> origin_of;
        // If set, drain() asks it for the built-in transforms' times so far, and gives them to each epoch
        // that has changed.
        std::function<std::vector<TransformRecord>()> transform_times;
        // If set, drain() asks it for what is new.
        std::function<PictureRecords()> pictures;
        // If set, drain() asks it how far the data has been counted.
        std::function<DataCount()> count;
    };
    using ViewMaker = std::function<std::vector<ViewRecord>()>;
    using ChecksumMaker = std::function<ChecksumRecord()>;

    explicit Recorder(Options options) : options_(std::move(options)) {}

    // Moves the run's time zero from its construction. Call it before the first step.
    void start_clock(Nanoseconds origin = now()) noexcept { origin_ = origin; }
    double seconds_at(Nanoseconds time) const noexcept { return to_seconds(time - origin_); }

    // A step is recorded when it ends, and a model's first may take minutes. An occupancy without a step
    // then shows that the batch has arrived.
    void note_first_batch(const PerTier<std::int64_t>& used_bytes = {});
    // The trace's findings are given this step and its time.
    void add_step(const StepTiming& timing, BatchTrace trace);
    void add_findings(Findings findings);
    void add_loop_records(LoopRecords records);
    // A look at the card after the last step.
    void add_device_load(const DeviceLoad& load);
    // Replaces any maker that has not been drained.
    void offer_views(ViewMaker maker);
    void add_checksum(ChecksumMaker maker);
    void set_paused(bool paused);
    // Stops the clock.
    void end(RunStatus status, std::string message);

    Recording drain();

private:
    struct PostedStep {
        StepRecord record;
        Nanoseconds wall = 0;
        PerStage<double> blame;
        BatchTrace trace;
    };
    struct Mail {
        std::vector<PostedStep> steps;
        std::int64_t picks = 0;
        ViewMaker views;
        std::vector<ChecksumMaker> checksums;
        Findings findings;
        LoopRecords loop;
        std::optional<DeviceLoad> device;
        std::optional<PerTier<std::int64_t>> used_at_first_batch;
    };

    StepRecord summarize(const StepTiming& timing, const BatchTrace& trace) const;
    void name_slowest_reads(const std::vector<PickTrace>& picks, std::vector<SampleOrigin>& origins) const;

    const Options options_;
    std::atomic<Nanoseconds> origin_ = now();

    std::mutex mutex_;
    Mail mail_;
    RunState state_;

    // The draining thread's alone.
    EpochTotals totals_{0};
    std::optional<DeviceLoad> device_;
};

}  // namespace feedscope
