#pragma once
#include <span>

#include "feedscope/pages/overview/overview.h"

// The parts of an Overview that are not charts.
namespace feedscope {

// What they are all made from.
struct RunFacts {
    RunInfo info;
    RunState state;
    std::vector<EpochRecord> epochs;
    std::optional<OccupancyRecord> occupancy;
    std::int64_t violations = 0;
    std::string mode;  // empty until it is recorded
    bool is_unguarded = false;
    LoopFigures loop;
    std::vector<std::int64_t> kept_steps;
    std::optional<Stall> stall;  // now, or when the run ended

    bool is_stalled() const { return stall && state.is_live(); }
};

std::array<Figure, 4> figures_of(const RunFacts& run);
TierPanel tier_panel(const RunFacts& run);
std::optional<StallBanner> stall_banner(const RunFacts& run);
LoopPanel loop_panel(const RunFacts& run, Listing values);
ViewPanel view_panel(const RunFacts& run, std::vector<ViewRecord> views);
ViolationPanel violation_panel(const RunFacts& run, std::vector<ListingRow> latest);
ListingRow violation_row(const Violation& violation, std::int64_t number, const RunInfo& info);
Progress progress_of(const RunFacts& run);
StatusLine status_of(const RunFacts& run, std::int64_t size_bytes);
std::vector<Notice> notices_of(const RunFacts& run, std::span<const SkippedSample> skipped,
                               std::span<const std::string> warnings);

}  // namespace feedscope
