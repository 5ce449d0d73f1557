#pragma once
#include <array>
#include <filesystem>
#include <stop_token>

#include "feedscope/analysis/warm_pace.h"
#include "feedscope/chart/listing.h"

namespace feedscope {

// A setting or a figure in both sessions, as text; empty where one has none.
struct Contrast {
    std::string name;
    std::array<std::string, 2> values;
    std::string change;  // from A to B, for some figures: "-48%", "+12.0 pts"
};

// Two sessions, A and B, in the words and figures that the terminal, the JSON and the report all use.
struct Comparison {
    struct Side {
        std::filesystem::path session;
        Summary summary;
        WarmPace warm;
    };

    std::array<Side, 2> sides;
    double speedup = 0;                       // B's warm samples a second over A's
    std::optional<Interval> interval;         // it covers the levelled one too
    std::optional<LevelledSpeedup> levelled;  // for two runs on one kind of processor
    std::string headline;                     // the verdict in a few words
    std::string verdict;
    std::vector<Contrast> changed_settings;
    std::vector<Contrast> figures;
    std::vector<std::string> warnings;  // of what else may explain the difference
    std::vector<Chart> charts;          // with a line for each session

    bool exceeds_noise() const { return interval && (interval->low > 1 || interval->high < 1); }
    // By more than that, and by more than noise where that can be told.
    bool is_slower_by(double percent) const {
        if (levelled) return levelled->speedup < 1 - percent / 100 && levelled->interval.high < 1;
        return speedup < 1 - percent / 100 && (!interval || interval->high < 1);
    }
};

// Accent where B is faster beyond the noise, Wait where it is slower.
Ink verdict_ink(const Comparison& comparison);
Listing settings_listing(const Comparison& comparison);
Listing figures_listing(const Comparison& comparison);

// Compares two sessions again and again, reading only the steps that are new. One thread may use it at a
// time.
class ComparisonFollower {
public:
    using Files = std::array<std::filesystem::path, 2>;

    // If `open` is one of the two, the charts lead to its steps. Empty if it was stopped.
    // Throws as compare_sessions() does.
    std::optional<Comparison> refresh(const Files& files, const std::filesystem::path& open = {},
                                      const std::stop_token& stop = {});

private:
    struct Run {
        std::filesystem::path file;
        double started_at = 0;
        std::vector<PacedStep> steps;

        Comparison::Side read(const std::filesystem::path& session, const std::stop_token& stop);
    };

    std::array<Run, 2> runs_;
};

// Throws SessionError, also for a session in which no step was measured.
Comparison compare_sessions(const std::filesystem::path& a, const std::filesystem::path& b);

}  // namespace feedscope
