#pragma once
#include "feedscope/pages/timeline/timeline_lane.h"

// Where one step and its spans lie on the Timeline.
namespace feedscope {

struct StepTimes {
    // On a GPU the host asks for batches ahead of the device, whose times the loop's are. So a step begins
    // no earlier than `loop_free_at`, the end of the one before.
    StepTimes(const StepRecord& step, double loop_free_at);

    double requested;
    double ready;
    double delivered;
    double asked;
    double fed;  // the wait ends, and compute begins
    double ended;
};

// One for each span. A session does not store them, but the loader lists a batch's spans in a fixed order:
// any resident load, the parts that read headers, those that fill rows, the transfer, a user's transform.
std::vector<SpanRole> roles_of(std::span<const Span> spans, const StepRecord& step, const RunInfo& info);

// The picks that each span made: none for a span that is no Part, nor for any if the batch lost rows.
std::vector<std::span<const PickTrace>> picks_by_span(std::span<const SpanRole> roles,
                                                      std::span<const PickTrace> picks);

}  // namespace feedscope
