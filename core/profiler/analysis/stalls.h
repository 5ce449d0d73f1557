#pragma once
#include "feedscope/session/session_reader.h"

namespace feedscope {

// The longest few waits, in any epoch, for a batch that took far longer to make than those around it.
std::vector<Problem> stalls_in(const SessionReader& session);

}  // namespace feedscope
