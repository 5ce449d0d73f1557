#pragma once
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "feedscope/chart/listing.h"
#include "feedscope/session/session_reader.h"

// What a session of a user's own loop adds to the figures. All is empty for any other.
namespace feedscope {

// One part of a watched loader's work on its samples, by the wall clock.
struct WorkPart {
    Stage stage = Stage::Read;  // Read for __getitem__ outside any Compose, Transform or Collate
    std::string name;           // "__getitem__", a Compose member's, or "collate_fn"
    std::int64_t calls = 0;     // samples; for collating, batches
    double ms_per_call = 0;
    double share = 0;  // of all the parts' time

    bool operator==(const WorkPart&) const = default;
};

struct WorkFigures {
    std::int64_t epoch = 0;       // the judged one
    std::vector<WorkPart> parts;  // in the order in which they run
    bool is_built_in = false;     // the parts are groups of fused transforms alone, timed on some rows

    // Null if no Compose was timed.
    const WorkPart* costliest_transform() const;
    bool operator==(const WorkFigures&) const = default;
};

struct PauseTotal {
    std::string kind;
    std::int64_t count = 0;
    double seconds = 0;
    double share = 0;  // of the run, pauses included

    bool operator==(const PauseTotal&) const = default;
};

// A worker's number outlives its process: unless workers persist, each epoch has new ones.
struct WorkerMemory {
    std::int64_t worker = 0;
    std::int64_t own_bytes = 0;     // when last seen, in pages that no other process maps
    std::int64_t growth_bytes = 0;  // the most that any one of its processes grew within its life
    double growth_seconds = 0;      // how long that took
    bool grew_earlier = false;      // that process has been replaced since

    bool operator==(const WorkerMemory&) const = default;
};

struct MemoryFigures {
    std::vector<WorkerMemory> workers;  // by number
    std::int64_t training_own_bytes = 0;
    // Of the training process and the workers together, with shared pages counted once; 0 if never measured.
    // A process's reading stands until it, or its successor, has a new one.
    std::int64_t total_bytes = 0;  // when last seen
    std::int64_t peak_total_bytes = 0;

    bool operator==(const MemoryFigures&) const = default;
};

struct CurveEnd {
    std::string name;
    std::int64_t points = 0;
    std::int64_t step = 0;  // of the latest
    double value = 0;       // may be NaN or infinite

    bool operator==(const CurveEnd&) const = default;
};

struct LoopFigures {
    std::optional<Phases> phases;  // means over the judged epoch's latest steps
    WorkFigures work;
    std::vector<PauseTotal> pauses;  // the longest first
    MemoryFigures memory;
    std::vector<CurveEnd> curves;  // by name; a step's loss is not among them

    bool operator==(const LoopFigures&) const = default;
};

// Follows one run, live or finished: make a new one if another run replaces the file.
class LoopFollower {
public:
    // Reads only the rows that are new. The result is the same however often it was called before.
    LoopFigures refresh(const SessionReader& session);
    // Curves may have a row for each step, and the rest have about one a second.
    LoopFigures refresh_but_curves(const SessionReader& session);

private:
    struct Life {
        ProcessMemoryRecord first;
        ProcessMemoryRecord latest;
        WorkerMemory figures;
    };

    void add(const ProcessMemoryRecord& record);

    std::int64_t pauses_read_ = 0;
    std::int64_t memory_read_ = 0;
    std::int64_t metrics_read_ = 0;
    std::map<std::string, PauseTotal> pauses_;
    std::map<std::string, CurveEnd> curves_;
    std::map<std::int64_t, Life> lives_;  // by worker
    std::int64_t total_bytes_ = 0;
    std::int64_t peak_total_bytes_ = 0;
};

// For one look.
LoopFigures loop_figures(const SessionReader& session);
// Its `work` alone, at a cost that does not grow with the run.
WorkFigures work_figures(const SessionReader& session, const EpochRecord& epoch);

// Empty if no backward pass was seen. It reads a bounded number of steps.
std::optional<Phases> mean_phases(const SessionReader& session, const EpochRecord& epoch);

// Each has no rows, and says why, if there is nothing to show.
Listing work_listing(const WorkFigures& work);
Listing phases_listing(const std::optional<Phases>& phases);
Listing pauses_listing(const std::vector<PauseTotal>& pauses);
Listing memory_listing(const MemoryFigures& memory);
Listing curves_listing(const std::vector<CurveEnd>& curves);

// As a script would spell them, in order: {"num_workers", "2"}, {"pin_memory", "False"}. Empty unless
// it is of a DataLoader.
std::vector<std::pair<std::string, std::string>> dataloader_settings(const RunInfo& info);

}  // namespace feedscope
