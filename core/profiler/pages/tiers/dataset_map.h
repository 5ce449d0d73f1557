#pragma once
#include "feedscope/chart/listing.h"
#include "feedscope/pages/tiers/dataset_map_history.h"
#include "feedscope/pick/schedule.h"

namespace feedscope {

enum class MapOrder : std::uint8_t { Number, NextUse };

struct MapCell {
    PerTier<std::int64_t> counts;
    PerTier<Link> links;  // to the first of its samples in each tier that has any
    std::string hover;

    bool operator==(const MapCell&) const = default;
};

// The cell of the selected sample.
struct MapCellPanel {
    std::string size;    // "64 samples at step 746"; empty if no sample is selected
    std::string extent;  // "Samples 0 to 63"
    std::string place;   // "Sample 376 is in RAM"
    std::vector<Stretch> bar;
    Listing tiers;         // a row leads to the cell's next sample in that tier
    std::string position;  // "12 of 64"
    std::optional<Link> previous;
    std::optional<Link> next;

    bool operator==(const MapCellPanel&) const = default;
};

// Where the samples live after one step.
struct DatasetMap {
    Heading heading{"Dataset map"};
    std::string why_empty;
    std::string remark;  // what the map cannot know
    std::int64_t rows = 1;
    std::vector<MapCell> cells;       // down each column, then to the right
    std::vector<std::string> starts;  // for each column, the sample or the step at which it begins
    std::optional<std::int64_t> selected;
    MapCellPanel panel;

    bool operator==(const DatasetMap&) const = default;
};

struct MapRequest {
    MapOrder order = MapOrder::Number;
    std::int64_t most_rows = 1;
    std::int64_t most_columns = 1;
    std::optional<std::int64_t> sample;  // the selected one
};

// The order in which a run takes its samples, worked out again from its pipeline.
class PlannedOrder {
public:
    // Empty if the pipeline does not give the run's order, as with a program's own loop, sampler or seeds.
    static std::optional<PlannedOrder> of(const RunInfo& info, const std::vector<PickTrace>& first_picks);

    // Counts picks, and is Schedule::kBeyondHorizon if that is not before the end of the next epoch.
    Schedule::Time next_use(std::int64_t sample, std::int64_t after_step) const;
    std::int64_t step_at(Schedule::Time time) const;
    std::int64_t planned_steps() const { return planned_steps_; }
    std::int64_t repeats() const { return repeats_; }

private:
    PlannedOrder(Schedule schedule, std::int64_t epochs, std::int64_t repeats)
        : schedule_(std::move(schedule)), planned_steps_(epochs * schedule_.steps()), repeats_(repeats) {}

    Schedule schedule_;
    std::int64_t planned_steps_;
    std::int64_t repeats_;
};

// Without `order`, it goes by sample number whatever was asked.
DatasetMap dataset_map(const Whereabouts& whereabouts, std::int64_t step, const MapRequest& request,
                       const std::optional<PlannedOrder>& order);

std::vector<LegendEntry> legend_of_tiers(const PerTier<std::int64_t>& counts);
// Labelled with their shares.
std::vector<Stretch> bar_of_tiers(const PerTier<std::int64_t>& counts);
// A line for each tier that has any: "\nRAM 23 (35.9%)".
std::string lines_of_tiers(const PerTier<std::int64_t>& counts);

}  // namespace feedscope
