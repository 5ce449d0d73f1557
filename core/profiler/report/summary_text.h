#pragma once
#include <string>

#include "feedscope/analysis/summary.h"

namespace feedscope {

// For a terminal. Long lists are cut short, and say so.
std::string summary_text(const Summary& summary);

}  // namespace feedscope
