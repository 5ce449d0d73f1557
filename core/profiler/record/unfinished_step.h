#pragma once
#include <span>
#include <string>

#include "feedscope/pick/pick_key.h"
#include "feedscope/record/recorder.h"

namespace feedscope {

// A card reports a fault late, so any step that it had not been seen to finish may be to blame. This names
// such a step's samples in a warning, and keeps its rows, and any of its fields that could be saved.
void record_unfinished_step(Recorder& recorder, KeptBatch batch);

// Without fields.
KeptBatch kept_rows(std::int64_t step, std::span<const PickKey> keys, std::span<const std::string> origins);

}  // namespace feedscope
