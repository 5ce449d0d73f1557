#pragma once
#include <span>
#include <string>
#include <vector>

#include "feedscope/trace/records.h"
#include "feedscope/trace/stack.h"

namespace feedscope {

class SessionReader;

// A change of one setting, with what is predicted of it.
struct Advice {
    std::string set;     // "tiers.ram=300MiB", as --set takes it; for a watched loader, "num_workers=4"
    std::string change;  // "raise tiers.ram from 100 MiB to 300 MiB"
    std::string gain;    // "1.6× faster, 4,571 samples/s, waiting under 1%"
    double speedup = 1;
    double picks_per_s = 0;
    double wait_share = 0;
    std::string price;  // sentences on how it changes the batches; empty if it changes none

    bool operator==(const Advice&) const = default;
};

struct Verdict {
    std::string cause;          // "none", "startup", "sampler", "outside", "unknown", or the name of a Stage
    std::string text;           // one sentence
    std::string detail;         // the measurements behind it, in a sentence or two
    double cause_share = 0;     // of the waiting, from 0 to 1
    std::optional<Frame> line;  // the slow one, if the text names it
    std::string headline;       // the text in one short line
    std::string by_stage;  // the sentence of `detail` that splits the waiting; empty unless a stage is blamed
    // If the loop waits for a remote store: "latency", "bandwidth", "throttling" or "unknown".
    std::string store;

    // These come from diagnose().
    std::vector<Advice> advice;      // the best first
    std::vector<std::string> notes;  // sentences
};

// Waiting less than this share of the time is not worth acting on.
inline constexpr double kNegligibleWait = 0.05;
// Nor is a smaller speed-up than this.
inline constexpr double kLeastGain = 1.05;

// The last that has measured enough; null if there is none.
const EpochRecord* judged_epoch(std::span<const EpochRecord> epochs);

// With no epoch to judge, the cause is "startup" and the text says so.
Verdict judge(const RunInfo& info, const RunState& state, std::span<const EpochRecord> epochs);
// The same for what was read from `session`, which can also tell the costliest of a watched loader's
// transforms, its slow line, and that it is stalled.
Verdict judge(const SessionReader& session, const RunInfo& info, const RunState& state,
              std::span<const EpochRecord> epochs);

// The `cause` of that alone, from totals.
std::string judge_cause(const SessionReader& session, const RunInfo& info, const RunState& state,
                        std::span<const EpochRecord> epochs);
// For a table: "the model", "cannot tell", "decode".
std::string cause_title(const std::string& cause);

// Of an epoch's time, from 0 to 1, in collectives with other ranks.
double sync_share(const EpochRecord& epoch);

// In PyTorch's terms, if the run is watched.
std::string_view activity_of(Stage stage, const RunInfo& info);
std::string_view activity_of(Stage stage);  // "decoding"
std::string rough_percent(double share);    // "39%", "under 1%"

}  // namespace feedscope
