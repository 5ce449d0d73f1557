#pragma once
#include <span>
#include <string>
#include <vector>

#include "feedscope/trace/prediction.h"
#include "feedscope/trace/records.h"

// A figure is of one epoch, as that epoch's record has it, or else of the run, as it is computed here.
namespace feedscope {

// Over the warm epochs, or else over those that there are. An epoch that is cut short counts only where no
// whole one does, since hits and waits are not spread evenly over an epoch.
struct RunFigures {
    std::vector<EpochRecord> epochs;  // those that count; none if no step was measured
    Pace pace;
    bool is_cold = false;  // none of them is warm

    double hit_rate() const { return epochs.empty() ? 0 : 1 - pace.served[Tier::Source]; }
    // "epoch 1" or "epochs 1 to 3"; empty without any.
    std::string scope() const;
};

RunFigures run_figures(std::span<const EpochRecord> epochs);

// At the latest step. Autotuning may have had more before, and RunInfo has the most.
std::int64_t workers_now(const RunInfo& info, std::span<const EpochRecord> epochs);
// "2 workers", or "2 workers (21 at the peak)".
std::string workers_text(const RunInfo& info, std::span<const EpochRecord> epochs);

}  // namespace feedscope
