#include "feedscope/pages/overview/overview_zoom.h"

#include <algorithm>

#include "feedscope/session/session_reader.h"

namespace feedscope {

ZoomedCharts ZoomFollower::look(const std::stop_token& stop) {
    constexpr std::int64_t kStepsInOneRead = 16384;
    // A reader for each read, so that a live session's log can be shortened in between.
    while (!stop.stop_requested() && history_.end() <= steps_.last) {
        const std::int64_t next = std::max(history_.end(), steps_.first);
        const std::vector<StepRecord> steps =
            SessionReader(session_).steps(next, std::min(kStepsInOneRead, steps_.last + 1 - next));
        if (steps.empty()) break;
        history_.append(steps);
    }
    if (stop.stop_requested()) return {};

    const SessionReader reader(session_);
    for (const Violation& violation : reader.violations(std::ssize(violation_steps_)))
        violation_steps_.push_back(violation.step);
    for (const MetricRecord& point : reader.metrics(metrics_read_)) {
        if (steps_.contains(point.step)) curves_.add(point);
        ++metrics_read_;
    }
    return {steps_,
            step_charts(reader.info(), reader.state(), reader.epochs(), violation_steps_, reader.pauses(),
                        history_, steps_),
            curves_};
}

}  // namespace feedscope
