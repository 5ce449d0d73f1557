#pragma once
#include "feedscope/session/stack_tables.h"
#include "feedscope/trace/loop_records.h"

namespace feedscope {

// Within the caller's transaction.
void write_loop_records(const Database& database, const LoopRecords& records, FrameStore& frames);

}  // namespace feedscope
