#pragma once
#include <filesystem>
#include <stop_token>

#include "feedscope/pages/overview/overview_charts.h"

namespace feedscope {

struct ZoomedCharts {
    StepRange steps;
    StepCharts charts;
    Curves curves;
};

// The Overview's charts of some steps alone, in finer columns. One thread may use it at a time.
class ZoomFollower {
public:
    ZoomFollower(std::filesystem::path session, StepRange steps)
        : session_(std::move(session)), steps_(steps) {}

    const StepRange& steps() const { return steps_; }
    // Reads only what is new. If it is stopped, its result is incomplete. Throws SessionError.
    ZoomedCharts look(const std::stop_token& stop);

private:
    const std::filesystem::path session_;
    const StepRange steps_;
    StepHistory history_;
    std::vector<std::int64_t> violation_steps_;
    std::int64_t metrics_read_ = 0;
    Curves curves_;
};

}  // namespace feedscope
