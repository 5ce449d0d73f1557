#pragma once
#include <string>

#include "feedscope/trace/findings.h"

namespace feedscope {

// What happened, in a few words: "A batch holds NaN or Inf".
std::string headline_of(const Violation& violation);

// What to do about it, in two or three sentences.
std::string advice_for(const Violation& violation);

}  // namespace feedscope
