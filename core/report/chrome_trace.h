#pragma once
#include <ostream>

#include "feedscope/session/session_reader.h"

namespace feedscope {

// Writes a session as Chrome trace-event JSON, which Perfetto opens: a lane for the training loop, each
// worker and the copy stream, each batch from request to ready, counters, and violations. It holds one
// step in memory at a time.
void write_chrome_trace(const SessionReader& session, std::ostream& out);

}  // namespace feedscope
