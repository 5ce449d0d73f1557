#pragma once
#include <array>
#include <filesystem>

#include "feedscope/analysis/chart.h"
#include "feedscope/analysis/warm_pace.h"

namespace feedscope {

// A setting or a figure in both sessions, as text; empty where one has none.
struct Contrast {
    std::string name;
    std::array<std::string, 2> values;
};

// Two sessions, A and B, in the words and figures that the terminal, the JSON and the report all use.
struct Comparison {
    struct Side {
        std::filesystem::path session;
        Summary summary;
        WarmPace pace;
    };

    std::array<Side, 2> sides;
    double speedup = 0;  // B's warm picks a second over A's
    std::optional<Interval> interval;
    std::string verdict;
    std::vector<Contrast> changed_settings;
    std::vector<Contrast> figures;
    std::vector<std::string> warnings;  // of what else may explain the difference
    std::vector<Chart> charts;          // with a line for each session

    bool exceeds_noise() const { return interval && (interval->low > 1 || interval->high < 1); }
    // Only if the whole interval says so. Without one, the speed-up itself decides.
    bool is_slower_by(double percent) const {
        return (interval ? interval->high : speedup) < 1 - percent / 100;
    }
};

// Throws SessionError, also for a session in which no step was measured.
Comparison compare_sessions(const std::filesystem::path& a, const std::filesystem::path& b);

}  // namespace feedscope
