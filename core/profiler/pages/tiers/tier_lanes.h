#pragma once
#include <span>

#include "feedscope/chart/chart.h"
#include "feedscope/trace/records.h"

namespace feedscope {

// Converts between steps and seconds: exactly for the steps whose starts are known, and beyond those as
// finely as the occupancy was recorded.
struct StepClock {
    std::vector<double> starts_s;  // of the first steps
    std::vector<OccupancyRecord> occupancy;

    // The rest need some occupancy.
    std::int64_t last_step() const { return occupancy.back().step; }
    double end_s() const { return occupancy.back().time_s; }
    // Past the last step, the end.
    double start_of(std::int64_t step) const;
    std::int64_t step_at(double time_s) const;
    // Those made from step `first` to step `last`, or else the next one.
    std::span<const OccupancyRecord> records_of(const StepRange& steps) const;
};

struct OccupancyLane {
    std::string title;
    std::optional<Ink> key;
    std::vector<std::string> figures;  // at the chosen step, the most important first
    Chart chart;                       // if it is empty, why_empty is short enough for one line

    bool is_plotted() const { return chart.why_empty.empty(); }
    bool operator==(const OccupancyLane&) const = default;
};

struct OccupancyFacts {
    const RunInfo& info;
    const RunState& state;
    std::span<const EpochRecord> epochs;
    std::span<const Decision> decisions;
    const StepClock& clock;
    std::int64_t step = 0;                         // the chosen one
    std::optional<PerTier<std::int64_t>> samples;  // where they live then, if that is known
};

// VRAM, RAM, disk, process memory, GPU use and, with a card, pinned memory, on one axis of seconds. Of the
// lanes that are plotted, the first has the epochs' labels and the last the axis's.
std::vector<OccupancyLane> occupancy_lanes(const OccupancyFacts& run);

}  // namespace feedscope
