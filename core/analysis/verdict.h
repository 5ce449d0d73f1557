#pragma once
#include <span>
#include <string>

#include "feedscope/trace/records.h"

namespace feedscope {

struct Verdict {
    std::string cause;   // "none", "startup", or the name of a Stage
    std::string text;    // one sentence
    std::string detail;  // the measurements behind it, in a sentence or two
};

// Judges the last epoch. With no step to judge, the cause is "startup" and the text says so.
Verdict judge(const RunInfo& info, const RunState& state, std::span<const EpochRecord> epochs);

}  // namespace feedscope
