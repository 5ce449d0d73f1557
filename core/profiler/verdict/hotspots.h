#pragma once
#include "feedscope/chart/listing.h"
#include "feedscope/verdict/stack_time.h"

// The lines in which the time of making batches goes.
namespace feedscope {

// The innermost line of the user's own code, or the innermost of all where a stack has none of theirs.
struct Hotspot {
    Frame frame;
    double running_share = 0;  // both of all the sampled time
    double asleep_share = 0;

    double share() const { return running_share + asleep_share; }
};

struct Hotspots {
    std::vector<Hotspot> lines;  // the largest first
    StackTime time;
};

// However few the samples are.
std::vector<Hotspot> lines_of(const CallTree& tree, const StackTime& time);
// Whether its shares say more than chance does.
bool is_enough(const StackTime& time);

// Of judged_stack_time(), and without lines unless that is_enough().
Hotspots hotspots_of(const SessionReader& session, const RunInfo& info, std::span<const EpochRecord> epochs);

// The line that dominates the work of `stage` in `epoch`; null if none does, or if that cannot be told.
// `work` is its work_per_sample().
const Hotspot* dominant_line(const Hotspots& hotspots, const EpochRecord& epoch, const PerStage<double>& work,
                             Stage stage);

// The first few, under a heading that says what was sampled.
Listing hotspots_listing(const Hotspots& hotspots);

}  // namespace feedscope
