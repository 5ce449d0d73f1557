#pragma once
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "feedscope/chart/listing.h"
#include "feedscope/trace/records.h"

// The sessions of one distributed job, taken together.
namespace feedscope {

class SessionReader;

// For `run.feedscope`, if there is no such file, or for any `run.rank<r>.feedscope`: the job's files that
// exist, in rank order, without those that an earlier job left behind. For any other path, and for a name
// that no rank has used, that path alone. It never throws for a file that cannot be read.
std::vector<std::filesystem::path> rank_sessions(const std::filesystem::path& path);

// One rank, in the epoch that is judged. Shares are of its time, from 0 to 1, and add up to 1 if it measured
// any.
struct RankRow {
    std::int64_t rank = 0;
    std::filesystem::path file;
    std::string host;
    RunStatus status = RunStatus::Running;
    std::int64_t steps = 0;  // of the whole run
    double picks_per_s = 0;
    double wait_share = 0;     // waiting for data
    double compute_share = 0;  // its own step
    double sync_share = 0;     // in collectives, which is mostly waiting for other ranks
    std::string cause;         // of its own verdict

    bool operator==(const RankRow&) const = default;
};

struct RankComparison {
    std::int64_t world_size = 1;
    std::optional<std::int64_t> epoch;    // that the rows describe; empty if no rank has measured one
    std::vector<RankRow> ranks;           // in order
    std::vector<std::int64_t> missing;    // ranks without a session
    std::optional<std::int64_t> slowest;  // the rank that the others wait for
    std::string text;                     // one sentence: which that is and why, or that there is none

    // The row of the slowest rank, or else the first. There is at least one.
    const RankRow& telling() const;
    bool operator==(const RankComparison&) const = default;
};

// Reads totals only, so its cost does not grow with the steps. `files` is not empty, and in any order.
// Throws SessionError, also if they are not ranks of one job.
RankComparison compare_ranks(std::span<const std::filesystem::path> files);

// As against a rank that only fails because another has ended, or a script whose recording failed.
bool has_failed_by_itself(const SessionReader& session);

// A row for each of `ranks`, in that order and with the slowest strong, then one for each missing rank.
Listing ranks_listing(const RankComparison& comparison);

}  // namespace feedscope
