#pragma once
#include <algorithm>
#include <deque>
#include <filesystem>

#include "feedscope/chart/listing.h"
#include "feedscope/pages/latency/latency_reads.h"
#include "feedscope/session/session_reader.h"

// Every number and caption of the Latency page.
namespace feedscope {

// In the order of the table's rows. The stages are per batch, and the last two per sample.
enum class LatencyMeasure : std::uint8_t {
    Wait,
    RequestToReady,
    Read,
    Decode,
    Transform,
    Collate,
    Transfer,
    SampleRead,
    SampleDecode
};

struct LatencyRequest {
    std::optional<StepRange> scope;  // or else the whole run
    LatencyMeasure measure = LatencyMeasure::Wait;

    bool operator==(const LatencyRequest&) const = default;
};

// Its size does not grow with the run.
struct LatencyView {
    std::string progress;  // empty once all steps have been read
    std::string scope;     // "1,200 steps · 3 paused ones left out"

    Listing measures;
    Listing slowest;

    // Of the requested measure.
    std::string meaning;
    Chart histogram;
    std::optional<std::pair<double, double>> selected_bar;
    Listing by_tier;
    Listing by_epoch;  // whatever the scope
};

// Follows one session, live or finished, and keeps 24 bytes for each step. One thread may use it at a time.
class LatencyFollower {
public:
    explicit LatencyFollower(std::filesystem::path session) : session_(std::move(session)) {}

    const std::filesystem::path& session() const { return session_; }

    // Reads on for a moment; while the view has `progress`, another look will know more. Until the last
    // step is in, figures that take long to work out are renewed less often. Throws SessionError.
    LatencyView look(const LatencyRequest& request, const Selection& selection = {});

private:
    struct Step {
        double wait_ms = 0;         // in full, to agree with the summary
        std::uint16_t latency = 0;  // packed, as is the work
        PerStage<std::uint16_t> work;
        Tier slowest_tier = Tier::Vram;
        bool paused = false;

        double time_ms(LatencyMeasure measure) const;
    };
    struct ScopedReads {
        StepRange steps;
        std::int64_t next = 0;
        SourceReads reads;
    };

    struct Epoch {
        std::int64_t number = 0;
        StepRange steps;
    };

    // Of a step that has been read.
    std::int64_t epoch_of(std::int64_t step) const;
    std::string read_on(const SessionReader& reader, const std::optional<StepRange>& scope);
    void read_steps(const SessionReader& reader, std::int64_t first, std::int64_t end);
    void read_picks(const SessionReader& reader, std::int64_t first, std::int64_t end,
                    SourceReads& reads) const;

    LatencyView describe(const LatencyRequest& request) const;
    LatencyFigures figures_of(LatencyMeasure measure, const StepRange& steps,
                              std::optional<Tier> tier = {}) const;
    Chart histogram(LatencyMeasure measure, const StepRange& steps, const SourceReads& reads,
                    const LatencyFigures& figures) const;
    Listing by_tier(LatencyMeasure measure, const StepRange& steps) const;
    Listing by_epoch(LatencyMeasure measure) const;
    double selected_time(const SessionReader& reader, LatencyMeasure measure,
                         const Selection& selection) const;

    std::filesystem::path session_;
    RunInfo info_;
    RunState state_;
    std::int64_t steps_read_ = 0;
    std::deque<Step> steps_;
    std::vector<Epoch> epochs_;
    SourceReads reads_;
    std::optional<ScopedReads> scoped_;

    LatencyView view_;
    std::optional<LatencyRequest> answered_;
    bool view_is_final_ = false;
    Nanoseconds renew_at_ = 0;
};

}  // namespace feedscope
