#pragma once
#include "feedscope/predict/cost_model.h"

// The costs of a run under another tiers.keep or source.short_side.
namespace feedscope {

// Why the session cannot predict a change of that setting, in a few words; empty if it can.
std::string why_keep_is_fixed(const CostModel& costs);
std::string why_side_is_fixed(const CostModel& costs);
// Throws ConfigError for a change that either of those forbids.
void refuse_unmeasured_pictures(const CostModel& costs, const Pipeline& changed);

// Never Auto, which follows the loader's rule where the budgets or the side differ from the run's.
Keep keep_for(const CostModel& own, const Pipeline& changed, const PerTier<std::int64_t>& budgets);

// `own` itself, if these are its settings.
std::shared_ptr<const CostModel> variant_of(std::shared_ptr<const CostModel> own, Keep keep,
                                            std::int64_t side);

}  // namespace feedscope
