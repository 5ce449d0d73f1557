#pragma once
#include <string>

#include "feedscope/trace/records.h"

namespace feedscope {

// For whatever has no step to show.
inline std::string why_no_steps(const RunInfo& info, const RunState& state) {
    if (!info.recorded) return "Steps were not recorded. Set run.record to true and run again.";
    return state.is_live() ? "Waiting for the first step." : "The run ended before its first step.";
}

}  // namespace feedscope
