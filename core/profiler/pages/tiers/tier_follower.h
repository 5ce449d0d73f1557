#pragma once
#include <filesystem>

#include "feedscope/history/epoch_index.h"
#include "feedscope/pages/tiers/dataset_map.h"
#include "feedscope/pages/tiers/tier_epochs.h"
#include "feedscope/pages/tiers/tier_lanes.h"

// Every number and caption of the Tiers page.
namespace feedscope {

struct TierRequest {
    std::optional<StepRange> steps;  // the map is of the last of these, or else of the run's latest
    MapRequest map;
};

// A stretch of a chart's x axis that stands for the requested steps.
struct ChosenStretch {
    double from = 0;
    double to = 0;
    std::string label;
};

// Its size grows with neither the run nor the dataset.
struct TierView {
    std::string progress;  // empty once all steps have been read

    Heading occupancy{"Occupancy against budget"};
    std::string why_no_lanes;
    std::vector<OccupancyLane> lanes;
    std::optional<ChosenStretch> chosen_seconds;

    ServedEpochs served;
    std::optional<ChosenStretch> chosen_epochs;
    Listing misses;
    Listing traffic;  // without rows unless the source is remote

    DatasetMap map;
    std::int64_t steps = 0;                  // that the map can show
    std::vector<std::int64_t> epoch_starts;  // of at most a few dozen
    std::string moment;                      // "89.7 s · step 746"

    std::string policy;
    std::string policy_meaning;
    std::string keep;  // empty unless the samples can be kept both ways
    std::string keep_reason;
    std::string mode;
    std::string mode_reason;
};

// Follows one session, live or finished. One thread may use it at a time.
class TierFollower {
public:
    explicit TierFollower(std::filesystem::path session) : session_(std::move(session)) {}

    const std::filesystem::path& session() const { return session_; }

    // Reads on for a moment; while the view has `progress`, another look will know more.
    // Throws SessionError.
    TierView look(const TierRequest& request);

private:
    void read_run(const SessionReader& reader);
    void read_steps(const SessionReader& reader, std::int64_t first, std::int64_t end);
    std::string why_no_map() const;

    std::optional<PerTier<std::int64_t>> add_map(TierView& view, const SessionReader& reader,
                                                 std::int64_t step, const MapRequest& request);
    void add_choice(TierView& view, const StepRange& steps) const;
    void add_policy(TierView& view) const;

    std::filesystem::path session_;
    RunInfo info_;
    RunState state_;
    std::vector<EpochRecord> epochs_;
    EpochIndex index_;
    std::vector<Decision> decisions_;
    std::int64_t steps_ = 0;
    std::int64_t steps_read_ = 0;
    StepClock clock_;
    MissTally misses_;
    WhereaboutsHistory history_;
    std::optional<PlannedOrder> order_;
};

}  // namespace feedscope
