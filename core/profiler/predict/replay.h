#pragma once
#include <functional>

#include "feedscope/pick/schedule.h"
#include "feedscope/predict/cost_model.h"

namespace feedscope {

// What one pick would ask of a worker.
struct ReplayedPick {
    SampleCost cost;
    Tier served = Tier::Source;
    Tier fills = Tier::Source;  // Source for none
    bool is_first_use = false;
    bool verifies = false;
    bool shares_fetch = false;  // with a repeat that comes shortly before it
};

// A run's first epochs, through the loader's own schedule and planner. If an epoch has more than
// `most_picks`, samples and budgets shrink alike until it has not.
class Replay {
public:
    using Visitor =
        std::function<void(std::int64_t epoch, std::int64_t step, const std::vector<ReplayedPick>&)>;

    // `costs` must outlive it. Throws ConfigError for settings that the loader would refuse.
    Replay(const CostModel& costs, const Pipeline& pipeline, const PerTier<std::int64_t>& budgets,
           std::int64_t most_picks);

    std::int64_t epochs() const noexcept { return epochs_; }
    std::int64_t steps() const noexcept { return schedule_.steps(); }
    // How many of the run's warm epochs this one stands for.
    double weight_of(std::int64_t epoch) const noexcept;
    // False if the tiers may still be filling in its last epoch, which stands for later ones.
    bool has_settled() const noexcept { return epochs_ >= settling_; }
    // Below 1 if it has shrunk.
    double scale() const noexcept { return scale_; }
    // How far beyond the batches in flight a remote store is read, in this copy's picks.
    double picks_ahead() const noexcept;
    // Of the real schedule.
    std::int64_t picks_per_epoch() const noexcept { return picks_per_epoch_; }

    struct Outcome {
        PerTier<double> served;  // shares of the warm epochs' picks
        PerTier<std::int64_t> used_bytes;
        bool evicts = false;
    };
    // Shows `visit`, which may be empty, each step in order.
    Outcome run(const Visitor& visit) const;

private:
    const CostModel& costs_;
    Pipeline pipeline_;
    PerTier<std::int64_t> budgets_;
    std::int64_t picks_per_epoch_;
    std::int64_t settling_;  // epochs
    double scale_;
    Schedule schedule_;
    std::int64_t epochs_;
};

}  // namespace feedscope
