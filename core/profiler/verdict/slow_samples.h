#pragma once
#include <string>

#include "feedscope/session/session_reader.h"

namespace feedscope {

// A sentence about the few samples that take far longer at the source than the rest, if they matter to the
// steps up to the end of this epoch; otherwise empty. It reads a bounded number of the latest steps.
std::string note_on_slow_samples(const SessionReader& session, const RunInfo& info, const EpochRecord& epoch);

}  // namespace feedscope
