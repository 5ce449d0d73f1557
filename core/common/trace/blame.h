#pragma once
#include "feedscope/trace/batch_trace.h"

namespace feedscope {

struct StageWork {
    PerStage<double> cpu;
    PerStage<double> asleep;
    PerStage<double> copying;  // by the copy stream, which works alone
};

// How much sooner the work would end without each stage. Where the cores are full, sleeping costs nothing.
PerStage<double> gains_without(const StageWork& work, double workers, double cores);

// How far each stage held a batch up during the last `wait` before it was ready, in any unit: the
// gains_without() it, for the work of that time. Waiting for a core is no stage's fault.
PerStage<double> blame_for(const BatchTrace& trace, Nanoseconds wait, std::int64_t cores);

}  // namespace feedscope
