#pragma once
#include <chrono>
#include <stop_token>

#include "feedscope/chart/listing.h"
#include "feedscope/inspect/view_kept.h"

namespace feedscope {

inline constexpr std::size_t kMostTiles = 2048;

// What is not stored of a watched loader's step, and how to get it.
struct StoredStep {
    std::int64_t step = 0;
    Listing unstored;              // the samples that no tile shows
    bool may_be_replayed = false;  // it is on record, and a replay would add to it
    std::string why_no_replay;
    std::string replay_command;
};

// One step's rows as the model saw them.
struct BatchSheet {
    Heading heading;
    ViewNotice notice;
    std::string why_empty;
    std::vector<std::string> fields;
    std::string field;
    std::vector<ViewTile> tiles;
    std::size_t pending = 0;               // tiles at the end that are still to be recomputed
    bool awaits_rows = false;              // the run has yet to record the step
    std::shared_ptr<const KeptView> kept;  // if the step's batch was kept
    std::optional<StoredStep> stored;      // if the loader was watched
};

// Fills a sheet a little at a time. One thread may use it at a time.
class BatchLab {
public:
    // The keys are the plan's, or without one those that the setup's session recorded. Only those are
    // compared with the run, and only if the setup has no edits.
    BatchLab(ViewSetup setup, std::int64_t step, std::optional<BatchPlan> plan = {})
        : setup_(std::move(setup)), step_(step), plan_(plan) {}

    // The first call finds the keys, and throws SessionError. Each later one recomputes at least one row.
    const BatchSheet& advance(std::chrono::milliseconds patience, const std::stop_token& stop);

private:
    void read_session();
    void follow_plan(const BatchPlan& plan);
    // Returns why the rows cannot be recomputed, if so.
    std::string begin_recomputing();
    void show_kept(KeptBatch batch, const RunInfo& run);
    void recompute(ViewTile& tile, const Chain& chain);
    ViewNotice notice() const;

    const ViewSetup setup_;
    const std::int64_t step_;
    const std::optional<BatchPlan> plan_;
    bool has_begun_ = false;
    std::optional<RunInfo> run_;  // to compare with
    OpenedData data_;
    std::optional<Chain> chain_;
    std::optional<ViewMixer> mixer_;
    BatchPlace place_;  // with all of the step's keys, even those without a tile
    SampleBuffer sample_;
    BatchSheet sheet_;
};

}  // namespace feedscope
