#pragma once
#include "feedscope/inspect/run_data.h"
#include "feedscope/pages/inspector/inspection.h"

namespace feedscope {

// What the inspector says of the selected sample, or pick. `session` is null before any run.
Inspection inspect_sample(const SessionReader* session, const SampleCard& card, const Selection& selection,
                          PageId page);

}  // namespace feedscope
