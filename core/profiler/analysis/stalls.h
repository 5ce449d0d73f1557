#pragma once
#include "feedscope/session/session_reader.h"

namespace feedscope {

// The longest few waits, in any epoch, for a batch that took far longer to make than those around it.
std::vector<Problem> stalls_in(const SessionReader& session);

// `now_s` is the run's latest moment.
Problem problem_of(const Stall& stall, double now_s);

}  // namespace feedscope
