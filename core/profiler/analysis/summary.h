#pragma once
#include <vector>

#include "feedscope/analysis/batch_values.h"
#include "feedscope/analysis/problems.h"
#include "feedscope/analysis/trial_run.h"
#include "feedscope/session/session_reader.h"
#include "feedscope/verdict/hotspots.h"
#include "feedscope/verdict/loop_figures.h"
#include "feedscope/verdict/ranks.h"
#include "feedscope/verdict/verdict.h"

namespace feedscope {

// The figures that the terminal, the JSON, the report and the window all state.
struct Summary {
    RunInfo info;
    RunState state;
    Verdict verdict;
    std::vector<EpochRecord> epochs;
    PerTier<std::int64_t> peak_bytes;
    std::int64_t peak_pinned_bytes = 0;
    std::vector<Violation> violations;
    std::vector<SkippedSample> skipped;
    std::vector<std::string> warnings;
    std::vector<Decision> decisions;
    std::optional<TrialRun> trial;

    // These come only with advice.
    LoopFigures loop;
    Hotspots hotspots;
    BatchValues values;

    // These come from summarize_job().
    Problems problems;
    std::optional<RankComparison> job;  // if several ranks were taken together
    std::vector<std::filesystem::path>
        siblings;  // if not, the other ranks' sessions that lie beside this one
};

// The latest on this topic; its choice is empty if there is none yet.
Decision standing_decision(const std::vector<Decision>& decisions, std::string_view topic);

// Its cost does not grow with the steps.
Summary summarize(const SessionReader& session);
// With the verdict of diagnose() and the loop's figures, at their cost.
Summary summarize_with_advice(const SessionReader& session);
// With advice, of one session or of the ranks of one job. Of several it describes RankComparison::telling(),
// and warns of the others' violations. Throws SessionError.
Summary summarize_job(std::span<const std::filesystem::path> files);

// A sentence for each rank but the telling one that has violations.
std::vector<std::string> violations_on_other_ranks(const RankComparison& job);
// The other sessions of the job that this rank's is one of, as far as they lie beside it.
std::vector<std::filesystem::path> siblings_of(const std::filesystem::path& session);
// A sentence that points to them; empty if there are none.
std::string mention_of_siblings(std::span<const std::filesystem::path> siblings);

// The share of an epoch's picks that any tier served, from 0 to 1.
double hit_rate(const EpochRecord& epoch);

}  // namespace feedscope
