#pragma once
#include <string>
#include <vector>

#include "feedscope/predict/queue_model.h"
#include "feedscope/predict/replay.h"
#include "feedscope/trace/blame.h"

namespace feedscope {

// Turns replayed picks into work. Where the session never measured a cost, it assumes one and remembers that.
class PriceList {
public:
    // Both must outlive it.
    PriceList(const CostModel& costs, const Pipeline& pipeline);

    // A step that `counts` adds to by_stage(), and to the assumptions.
    BatchWork work_for(const std::vector<ReplayedPick>& picks, bool counts);
    // Planning takes longer once it must rank samples. Call this when it is known whether it must.
    void adjust_planning(std::vector<BatchWork>& batches, bool evicts);
    Crew crew() const;

    const StageWork& by_stage() const noexcept { return by_stage_; }
    std::vector<std::string> assumptions() const;

private:
    Load charge(Task task, double units) { return charge(task, loads_[task] * units); }
    Load charge(Task task, const Load& load);
    Load work_for(const ReplayedPick& pick);
    Load step_for(std::int64_t rows) const;
    bool keeps_the_model() const;

    const CostModel& costs_;
    const Pipeline& pipeline_;
    PerTask<Load> loads_;
    Load first_fill_;      // of a byte of RAM
    double fetching_ = 0;  // what a row takes longer if its sample is not in the core's own cache
    PerTask<bool> used_;
    double reads_ = 0;
    double cropped_reads_ = 0;
    bool hits_ram_ = false;
    bool evicts_ = false;
    bool counts_ = false;
    StageWork by_stage_;
};

}  // namespace feedscope
