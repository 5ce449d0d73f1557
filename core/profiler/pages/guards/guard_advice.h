#pragma once
#include <string>

#include "feedscope/trace/records.h"

namespace feedscope {

// What happened, in a few words: "A batch holds NaN or Inf".
std::string headline_of(const Violation& violation);

// What to do about it, in two or three sentences, and in PyTorch's terms if the run is a script's.
std::string advice_for(const Violation& violation, const RunInfo& run = {});

}  // namespace feedscope
