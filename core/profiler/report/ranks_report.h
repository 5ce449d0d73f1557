#pragma once
#include "feedscope/report/json_text.h"
#include "feedscope/verdict/ranks.h"

namespace feedscope {

// Adds `ranks`, `slowest_rank`, `missing_ranks` and `ranks_text` to an object; empty or null without a job.
void add_ranks(Json& json, const std::optional<RankComparison>& job);

}  // namespace feedscope
