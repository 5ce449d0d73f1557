#pragma once
#include <array>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include <span>
#include "feedscope/analysis/script_trial.h"
#include "feedscope/analysis/trial_run.h"
#include "feedscope/chart/palette.h"
#include "feedscope/pages/compare/run_settings.h"
#include "feedscope/pages/guards/guard_audit.h"
#include "feedscope/trace/records.h"

namespace feedscope {

// A session, as a list shows it.
struct SessionEntry {
    std::filesystem::path file;
    std::string name;
    std::string notes;
    std::string data;        // as data_of() gives it
    double started_at = 0;   // Unix time; for a file that cannot be read, when it last changed
    std::string throughput;  // "2,803/s", of run_figures(); empty until a step is measured
    std::string state;       // "Stopped by a guard"
    Ink state_ink = Ink::Secondary;
    bool is_live = false;
    std::string problem;  // why it cannot be read
    std::optional<TrialRun> trial;
    std::int64_t rank = 0;
    std::string scope;  // of the throughput
    // What a trial tried, or else what differs from the run before that has its name, data and rank
    // and is no trial.
    std::vector<std::string> changes;
    std::string worst_problem;  // its title; empty if none has been found yet
    Ink problem_ink = Ink::Violation;
    std::string host;  // empty for this machine

    // Its name and its changes in brief: "photos · ram=1GiB".
    std::string title() const;

    // "started 14:02", "today 13:41", "yesterday 09:30" or "2026-03-01 17:20", in local time.
    std::string when(double now) const;
    bool operator==(const SessionEntry&) const = default;
};

// Its source's path, or else its script's, or else its kind.
std::string data_of(const RunInfo& info);

// Keeps track of session files. One thread may use it at a time.
class SessionCatalog {
public:
    struct Scan {
        std::vector<SessionEntry> entries;  // newest first
        bool is_complete = true;            // if not, scanning again finds more
    };
    static constexpr int kMostReadsInScan = 100;

    // The .feedscope files in `folder`, and those of `elsewhere` that exist. It reads only those that are
    // live or have changed, the latest first. It then looks for their problems for a moment, so those of
    // large
    // sessions take several scans to appear.
    Scan scan(const std::filesystem::path& folder, const std::vector<std::filesystem::path>& elsewhere);

private:
    // When the file and its log last changed, in nanoseconds, and their sizes.
    using Stamp = std::array<std::int64_t, 4>;
    struct Known {
        Stamp stamp{};
        SessionEntry entry;
        SettingList settings;
        CodeChecksums code;
        // Problems are looked for twice: quickly, and then with the audit.
        enum class Search { Due, Unaudited, Done } search = Search::Due;
        Nanoseconds next_search = 0;
    };

    static void read(Known& known, const std::filesystem::path& file);
    void search_for_problems(std::span<Known* const> sessions);
    void search(Known& known);

    std::map<std::string, Known> known_;
    AuditFollower audit_;
};

// What `session` is most likely to be compared with: the one before it of the same data and rank that has a
// measured step, or else the one after. Null if there is none. `entries` are newest first.
const SessionEntry* baseline_for(const SessionEntry& session, const std::vector<SessionEntry>& entries);

}  // namespace feedscope
