#pragma once
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "feedscope/chart/selection.h"
#include "feedscope/trace/records.h"

// What the Timeline is drawn from, and how it is folded. Times are seconds of the run.
namespace feedscope {

struct TimeRange {
    double from = 0;
    double to = 0;

    double length() const { return to - from; }
    double middle() const { return (from + to) / 2; }
    bool contains(const TimeRange& other) const { return from <= other.from && other.to <= to; }
    // With this many of its lengths added on each side.
    TimeRange widened(double share) const { return {from - share * length(), to + share * length()}; }
    bool operator==(const TimeRange&) const = default;
};

// What a span did for its batch.
struct SpanRole {
    enum class Kind : std::uint8_t { Part, Headers, Load, Transfer, Transform };

    Kind kind = Kind::Part;
    std::int32_t number = 0;  // from 1, among the batch's spans of its kind
    std::int32_t of = 0;
    std::int32_t rows = 0;
    std::optional<std::int32_t> misses;
};

// The requests to a remote store that ended within a piece. Cutting a piece leaves fractions.
struct Fetches {
    float requests = 0;
    float retries = 0;
    float bytes = 0;
    float awaiting = 0;  // their first bytes, in seconds together
    std::int32_t most_in_flight = 0;

    Fetches& operator+=(const Fetches& more);
};

// A span, a request, a step of the loop, a level of the queue or a step's traffic; or several neighbours,
// folded into one.
struct Piece {
    struct Longest {
        std::int64_t step = 0;
        float seconds = 0;
        float waited = 0;
    };

    TimeRange time;
    StepRange steps;
    Longest longest;
    std::int32_t count = 1;
    float busy = 0;    // the lengths added up
    float waited = 0;  // by the loop for its batch; in the other lanes, by ready batches for the loop
    PerStage<float> work;
    SpanRole role;
    Fetches fetches;

    static Piece of(std::int64_t step, const TimeRange& time, double waited = 0);

    bool is_fold() const { return count > 1; }
    // What lies within `range`, taking its amounts to be spread evenly.
    Piece cut_to(const TimeRange& range) const;
};

// In order of time.
using Lane = std::vector<Piece>;

// Pieces shorter than `grain` that begin in the same multiple of it become one, so a lane has at most two
// for each. Longer ones stay as they are. Grains are powers of two, so folding twice is as good as once.
void fold_into(Lane& lane, const Piece& piece, double grain);
Lane folded(std::span<const Piece> pieces, double grain);
// The smallest grain that is at least this long.
double grain_for(double seconds);

std::span<const Piece> overlapping(const Lane& lane, const TimeRange& range);

// The share of `range` that the pieces fill.
double busy_share(const Lane& lane, const TimeRange& range);

// Numbers the lanes of a run from top to bottom, but for the store's, which is drawn first.
struct LanePlan {
    enum class Kind { Requests, Worker, CopyStream, Loop, Queue, Store };

    LanePlan() = default;
    explicit LanePlan(const RunInfo& info, bool is_remote = false);

    int request_of(std::int64_t step) const { return static_cast<int>(step % request_rows); }
    int lane_of(std::int32_t worker) const;
    int copy_stream() const { return request_rows + workers; }
    int loop() const { return copy_stream() + 1; }
    int queue() const { return copy_stream() + 2; }
    int store() const { return copy_stream() + 3; }
    int count() const { return store() + (has_store ? 1 : 0); }
    Kind kind_of(int lane) const;
    bool operator==(const LanePlan&) const = default;

    int request_rows = 1;  // requests overlap, so they take turns in as many rows as can be in flight
    int workers = 1;
    bool has_copy_stream = false;  // for a watched loader, the thread that pins batches
    bool is_watched = false;
    bool loads_in_loop = false;  // a DataLoader without workers
    bool has_store = false;      // the source is remote
};

}  // namespace feedscope
