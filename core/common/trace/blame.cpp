#include "feedscope/trace/blame.h"

#include <algorithm>
#include <limits>

namespace feedscope {
namespace {

// The stages of a span alternate row by row, so any stretch of it has the same mix.
StageWork work_after(const BatchTrace& trace, Nanoseconds from) {
    StageWork work;
    for (const Span& span : trace.spans) {
        if (span.end <= from) continue;
        const double weight = span.start >= from ? 1 : to_ms(span.end - from) / to_ms(span.end - span.start);
        const bool has_wall_time_only = span.cpu.sum() + span.asleep.sum() == 0;
        for (const Stage stage : kStages) {
            (span.worker == Span::kCopyStream ? work.copying : work.cpu)[stage] +=
                weight * to_ms(has_wall_time_only ? span.work[stage] : span.cpu[stage]);
            work.asleep[stage] += weight * to_ms(span.asleep[stage]);
        }
    }
    return work;
}

}  // namespace

PerStage<double> gains_without(const StageWork& work, double workers, double cores) {
    const auto length = [&](double cpu, double asleep) {
        return std::max((cpu + asleep) / workers, cpu / cores);
    };
    const double cpu = work.cpu.sum();
    const double asleep = work.asleep.sum();
    PerStage<double> gains = work.copying;
    for (const Stage stage : kStages)
        gains[stage] += length(cpu, asleep) - length(cpu - work.cpu[stage], asleep - work.asleep[stage]);
    return gains;
}

PerStage<double> blame_for(const BatchTrace& trace, Nanoseconds wait, std::int64_t cores) {
    const auto since = [&](Nanoseconds from) {
        return gains_without(work_after(trace, from), static_cast<double>(trace.workers),
                             static_cast<double>(cores));
    };
    // A wait that overlaps no work was for the handing over, which all the work led up to.
    const PerStage<double> blame = since(trace.asked != 0 ? trace.asked : trace.ready - wait);
    return blame.sum() > 0 ? blame : since(std::numeric_limits<Nanoseconds>::min());
}

}  // namespace feedscope
