#pragma once
#include <algorithm>
#include <array>
#include <filesystem>
#include <string>
#include <vector>

#include "feedscope/analysis/trial_run.h"
#include "feedscope/chart/listing.h"
#include "feedscope/history/epoch_index.h"
#include "feedscope/pages/guards/guard_audit.h"
#include "feedscope/pages/overview/overview_charts.h"
#include "feedscope/pages/overview/overview_ranks.h"
#include "feedscope/session/session_reader.h"
#include "feedscope/verdict/loop_figures.h"
#include "feedscope/verdict/verdict.h"

// Every number and caption of the Overview page, the window's bars and the HTML report.
namespace feedscope {

struct Figure {
    std::string title;
    std::string meaning;
    std::string scope;  // "epoch 2"
    std::string value;
    std::string unit;
    std::string was;  // "was 2,713", of the epoch before
    std::string
        of_run;  // "2,760 in epochs 1 to 3", as other pages have it; empty if that is this epoch alone

    bool operator==(const Figure&) const = default;
};

struct Gauge {
    Tier tier = Tier::Source;
    std::string usage;           // "1.20 of 2.00 GiB", "off" or "no CUDA device"
    std::optional<double> fill;  // `served`, from 0 to 1
    std::string served;          // its share of the epoch's picks
    std::string hover;

    bool operator==(const Gauge&) const = default;
};

struct TierPanel {
    Heading heading;
    std::string served_caption;
    std::vector<Gauge> gauges;  // one for each of kTiers

    bool operator==(const TierPanel&) const = default;
};

struct ViewPanel {
    Heading heading;
    std::string why_empty;
    std::vector<ViewRecord> views;
};

struct ViolationPanel {
    std::int64_t count = 0;
    Listing latest;  // newest first, at most kLatestViolations

    bool operator==(const ViolationPanel&) const = default;
};

inline constexpr std::size_t kLatestViolations = 100;

struct Progress {
    std::string epoch;        // "Epoch 2 (3rd of 4)"
    std::int64_t epochs = 0;  // 0 if their number is not known, nor then is `done`
    double done = 0;          // 0 to 1
    std::string steps;        // "826 / 1,200 steps"
    std::string time_left;    // an estimate; empty unless the run is under way

    bool operator==(const Progress&) const = default;
};

struct Notice {
    enum class Level { Error, Warning, Note };

    Level level = Level::Note;
    std::string title;  // "The run failed"
    std::string text;

    bool operator==(const Notice&) const = default;
};

struct StatusLine {
    Ink ink = Ink::Accent;
    std::string state;  // "Running · 1:36"
    std::string size;
    std::string events_lost;
    std::string violations;
    std::string setup;  // "cnn on cpu · 2 workers"
    std::string memory;

    bool operator==(const StatusLine&) const = default;
};

// A wait that is going on now.
struct StallBanner {
    Ink ink = Ink::Violation;
    std::string clock;  // "0:12"
    std::string title;  // "Step 20 is waiting for its batch"
    std::string text;   // the worker, the sample and the line
    std::optional<Link> link;
};

// What is known only of a script's loop. A listing has no title if it does not apply.
struct LoopPanel {
    Listing work;
    Listing memory;
    Listing pauses;
    Listing values;  // of fields and tokens, in brief
};

// Its size does not grow with the run.
struct Overview {
    RunInfo info;
    RunState state;
    std::vector<Notice> notices;  // an Error comes first, and there is at most one
    std::optional<StallBanner> stall;
    Listing problems;        // without the banner's
    bool is_behind = false;  // the audit has not read all steps yet, so look again
    Verdict verdict;
    Ink verdict_ink = Ink::Wait;
    std::array<Figure, 4> figures;
    StepCharts charts;
    TierPanel tiers;
    ViewPanel views;
    ViolationPanel violations;
    Progress progress;
    StatusLine status;
    std::optional<TrialRun> trial;
    std::int64_t workers = 0;  // now
    EpochIndex epochs;
    LoopPanel loop;
    Curves curves;
    std::vector<std::int64_t> kept_steps;  // whose batches are stored whole, in order
    std::optional<RankPanel> ranks;

    bool keeps(std::int64_t step) const { return std::ranges::binary_search(kept_steps, step); }
};

struct RunFacts;

// Follows one session, live or finished. One thread may use it at a time.
class OverviewFollower {
public:
    explicit OverviewFollower(std::filesystem::path session) : session_(std::move(session)) {}

    const std::filesystem::path& session() const { return session_; }

    // Reads only the steps and violations that are new, and keeps the file open no longer than that.
    // The result is the same however often it was called before, but that a live run's problems, values,
    // advice, notes and ranks are renewed only every few seconds. Throws SessionError.
    Overview refresh();
    // For a caller that reads more from the same moment.
    Overview refresh(const SessionReader& reader);

private:
    Verdict verdict_on(const SessionReader& reader, const RunFacts& run);
    void renew_problems(const SessionReader& reader, const RunFacts& run,
                        const std::optional<RankPanel>& ranks);
    void read_news(const SessionReader& reader, const RunInfo& info);

    std::filesystem::path session_;
    double started_at_ = 0;
    StepHistory history_;
    Verdict diagnosis_;
    Nanoseconds next_diagnosis_ = 0;
    bool is_diagnosis_final_ = false;
    std::vector<std::int64_t> violation_steps_;
    std::vector<ListingRow> latest_violations_;
    std::vector<PauseRecord> pauses_;
    Curves curves_;
    std::int64_t metrics_read_ = 0;
    AuditFollower audit_;
    Listing problems_;
    Nanoseconds next_problems_ = 0;
    std::int64_t violations_in_problems_ = 0;
    std::optional<std::int64_t> stalled_step_in_problems_;
    Listing values_;
    LoopFollower loop_;
    RankFollower ranks_;
};

// Selects the violation that has this number in its session, with its step and its pick.
Selection selection_of(const Violation& violation, std::int64_t number);

}  // namespace feedscope
