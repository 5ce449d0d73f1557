#pragma once
#include <span>

#include "feedscope/chart/chart.h"
#include "feedscope/trace/records.h"

namespace feedscope {

// How full each tier was over time.
Chart occupancy_chart(const RunInfo& info, std::span<const OccupancyRecord> occupancy);

}  // namespace feedscope
