#pragma once
#include <functional>
#include <ostream>
#include <span>

#include "feedscope/session/session_reader.h"

namespace feedscope {

// Writes sessions as Chrome trace-event JSON, which Perfetto opens: a process for each, with a lane for the
// training loop, each worker and the copy stream, each batch from request to ready, pauses, counters, and
// violations. It holds one step in memory at a time, and calls `after_step`, which may throw, after each.
void write_chrome_trace(
    std::span<const std::filesystem::path> sessions, std::ostream& out,
    const std::function<void()>& after_step = [] {});

}  // namespace feedscope
