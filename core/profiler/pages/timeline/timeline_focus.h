#pragma once
#include "feedscope/chart/listing.h"
#include "feedscope/pages/timeline/timeline.h"

namespace feedscope {

// The selected steps, as the Timeline shows them.
struct TimelineFocus {
    // Of a single step.
    struct Batch {
        StepTimes times;
        Tracks tracks;         // nothing is folded
        int last_worker_lane;  // the one that finished last
    };

    StepRange steps;
    std::optional<TimeRange> extent;  // from the first request to the last step's end, if they are recorded
    TimeRange in_the_loop;
    std::optional<Batch> batch;
    Listing listing;  // a step's spans, or the longest waits of several
};

// `timeline` has steps, and has been read as far as these or to its end. May throw SessionError.
TimelineFocus read_focus(const std::filesystem::path& session, const Timeline& timeline,
                         const StepRange& steps, const std::stop_token& stop);

// `scope` ends the title: "of the run".
Listing waits_listing(const LongestWaits& waits, const std::string& scope, const RunInfo& info);

}  // namespace feedscope
