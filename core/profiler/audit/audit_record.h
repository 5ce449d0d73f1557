#pragma once
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "feedscope/chart/selection.h"
#include "feedscope/trace/problem.h"
#include "feedscope/trace/records.h"

// What an audit counts and concludes. Sessions are numbered in the order in which they were given.
namespace feedscope {

struct AuditedSession {
    std::filesystem::path file;
    RunInfo info;
    RunState state;
};

struct AuditedPick {
    PickKey key;
    std::size_t session = 0;
    std::int64_t step = 0;
};

// Picks that are not among the recorded keys, and yet are not missing.
struct ExcusedPicks {
    std::int64_t skipped = 0;      // of unreadable samples
    std::int64_t unrecorded = 0;   // delivered by steps whose details were lost
    std::int64_t other_ranks = 0;  // the share of ranks whose sessions were not given
    std::int64_t not_reached = 0;  // the loop left the epoch, joined it late, or is still in it
    std::int64_t left_over = 0;    // by drop_last or run.steps
    std::int64_t not_sampled = 0;  // a watched sampler takes a subset, or draws freely

    std::int64_t on_purpose() const { return skipped + other_ranks + not_reached + left_over + not_sampled; }
};

struct RepeatedOrder {
    std::int64_t epoch = 0;  // the first that had this order
    std::int64_t picks = 0;  // how many different ones were compared
};

// One epoch, over all sessions.
struct EpochAudit {
    static constexpr std::size_t kMostExamples = 5;

    std::int64_t epoch = 0;
    std::int64_t first_step = 0;  // in the first session that has the epoch
    std::int64_t new_picks = 0;   // that no earlier epoch had
    bool is_whole = false;        // each session took all its steps, and recorded their keys
    std::int64_t delivered = 0;
    std::int64_t missing = 0;
    ExcusedPicks excused;
    // Deliveries of a pick beyond its first.
    std::int64_t repeated_in_rank = 0;
    std::int64_t overlap = 0;
    std::map<std::pair<std::size_t, std::size_t>, std::int64_t> overlap_by_sessions;
    // Such deliveries that are no fault, and are not counted above: a DistributedSampler's, to even out the
    // ranks, and those of a sampler that draws freely.
    std::int64_t padding = 0;
    std::int64_t drawn_again = 0;
    std::optional<std::pair<std::size_t, std::size_t>> twins;  // two sessions that drew the very same picks
    std::optional<RepeatedOrder> same_order;
    // Deliveries of checksummed samples that had been seen before, and those that equal an earlier one.
    std::int64_t views_compared = 0;
    std::int64_t identical_views = 0;

    // Which of the absent picks were excused is not known, except for the skipped. Those that no epoch has
    // delivered come first.
    std::vector<PickKey> absent_examples;
    std::vector<AuditedPick> repeat_examples;
    std::vector<AuditedPick> overlap_examples;
    std::vector<AuditedPick> padding_examples;

    std::int64_t repeated() const { return repeated_in_rank + overlap; }
};

struct AuditFinding {
    enum class Level { Passed, Remark, Warning, Fault };

    Level level = Level::Passed;
    std::string check;  // docs/guards.md lists them
    std::string title;
    std::string detail;
    std::string advice;  // may be empty
    std::optional<Selection> where;
    bool is_open = false;      // the check could not be made
    bool was_noticed = false;  // during the run, so its session has it as a Problem
};

// A check that could not be made.
inline AuditFinding open_check(std::string check, std::string title, std::string why) {
    return {AuditFinding::Level::Remark, std::move(check), std::move(title), std::move(why), "", {}, true};
}

constexpr std::string_view name_of(AuditFinding::Level level) {
    return EnumArray<AuditFinding::Level, std::string_view, 4>{
        {"passed", "remark", "warning", "fault"}}[level];
}

struct Audit {
    // Suspect has warnings, Incomplete has lost keys but no fault, and Impossible has no findings at all.
    enum class Result { Clean, Suspect, Incomplete, Faulty, Impossible };

    Result result = Result::Impossible;
    std::string text;  // the result in a sentence
    std::vector<AuditedSession> sessions;
    std::vector<EpochAudit> epochs;
    std::vector<Violation> on_workers;   // the workers guard's first violation in each context
    std::vector<Problem> noticed;        // during the run; the first of each title
    std::int64_t new_models = 0;         // that the first session's script went on to train
    bool is_one_job = true;              // if not, the epochs are those of the first sessions' job
    std::vector<AuditFinding> findings;  // the gravest first; their number does not grow with the run
};

constexpr std::string_view name_of(Audit::Result result) {
    return EnumArray<Audit::Result, std::string_view, 5>{
        {"clean", "suspect", "incomplete", "faulty", "impossible"}}[result];
}

}  // namespace feedscope
