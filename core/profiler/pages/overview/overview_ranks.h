#pragma once
#include <filesystem>
#include <map>
#include <optional>
#include <vector>

#include "feedscope/base/clock.h"
#include "feedscope/chart/listing.h"
#include "feedscope/trace/records.h"

namespace feedscope {

// The job that a session is one rank of.
struct RankPanel {
    std::string text;  // which rank the others wait for, or why the ranks cannot be compared
    Ink ink = Ink::Compute;
    Listing listing;
    std::vector<std::filesystem::path> files;  // of the first rows; the others have no session
    bool is_live = false;                      // whether any rank is still running
};

// Follows the other ranks of one run.
class RankFollower {
public:
    // Empty for a run of one process. While the session's own run is live, it reads the others only about
    // once a second. A rank that cannot be read is no error: the panel says so.
    std::optional<RankPanel> refresh(const std::filesystem::path& session, const RunInfo& info,
                                     const RunState& state);

private:
    RankPanel look(const std::vector<std::filesystem::path>& files, const RunInfo& info);

    std::optional<RankPanel> panel_;
    Nanoseconds next_check_ = 0;
    std::map<std::filesystem::path, std::int64_t> violations_;
};

// The session to open for a path: itself, or for `run.feedscope` where only its ranks exist, the rank that
// the others wait for or else the first.
std::filesystem::path session_to_open(const std::filesystem::path& path);

}  // namespace feedscope
