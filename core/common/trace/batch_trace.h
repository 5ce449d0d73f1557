#pragma once
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "feedscope/base/clock.h"
#include "feedscope/base/enum_array.h"
#include "feedscope/residency/tier.h"
#include "feedscope/trace/costs.h"
#include "feedscope/trace/findings.h"
#include "feedscope/trace/traffic.h"

namespace feedscope {

enum class Stage : std::uint8_t { Read, Decode, Transform, Collate, Transfer };

inline constexpr std::array kStages{Stage::Read, Stage::Decode, Stage::Transform, Stage::Collate,
                                    Stage::Transfer};

template <class Value>
using PerStage = EnumArray<Stage, Value, kStages.size()>;

constexpr std::string_view name_of(Stage stage) {
    return PerStage<std::string_view>{{"read", "decode", "transform", "collate", "transfer"}}[stage];
}

// How one row was served. Only reads from the source are timed singly.
struct PickTrace {
    std::int64_t sample = 0;
    std::int32_t repeat = 0;
    Tier served = Tier::Source;
    MissReason miss = MissReason::None;
    std::uint32_t read_us = 0;
    std::uint32_t decode_us = 0;
    std::uint32_t bytes = 0;  // as a tier keeps it, if sizes vary and it came from the source or the disk

    std::int64_t source_us() const noexcept { return std::int64_t{read_us} + decode_us; }
    bool operator==(const PickTrace&) const = default;
};

// One thread's stretch of work on a batch.
struct Span {
    static constexpr std::int32_t kCopyStream = -1;

    std::int32_t worker = 0;
    std::int32_t rows = 0;
    Nanoseconds start = 0;
    Nanoseconds end = 0;
    PerStage<Nanoseconds> work;  // by the wall clock
    // Of that, where a worker measured them; the rest went to waiting for a core. A session keeps only their
    // sums, as costs.
    PerStage<Nanoseconds> cpu;
    PerStage<Nanoseconds> asleep;

    bool operator==(const Span&) const = default;
};

struct SkippedSample {
    std::int64_t sample = 0;
    std::string origin;
    std::string reason;
};

// Where a sample came from. A session keeps these for the slowest reads of each step.
struct SampleOrigin {
    std::int64_t sample = 0;
    std::string origin;
};

// The state of a device with its own memory, as the loader sees it about once a second.
struct DeviceLoad {
    std::int64_t used_bytes = 0;        // by anyone
    std::optional<double> use;          // 0 to 1: the share of time in which any kernel ran
    std::int64_t model_peak_bytes = 0;  // the most so far of all that is not the loader's
    std::int64_t pool_room_bytes = 0;   // what that peak leaves for the VRAM pool
};

// What it took to make one batch. Workers write disjoint parts of it and it travels with the batch,
// so tracing needs no queue and no lock.
struct BatchTrace : Findings {
    Nanoseconds requested = 0;
    Nanoseconds ready = 0;
    std::int32_t ready_when_asked = 0;  // batches waiting, this one included
    std::vector<PickTrace> picks;       // one per delivered row
    std::vector<Span> spans;
    std::vector<Move> moves;           // in order, since the batch before
    PerTier<std::int64_t> used_bytes;  // once this batch was planned
    PerTier<std::int64_t> evictions;
    std::vector<SkippedSample> skipped;
    PerTask<Cost> costs;
    // Of a watched loader.
    std::vector<SampleOrigin> origins;
    std::int64_t duplicates = 0;
    Nanoseconds asked = 0;  // its batch may be ready long before it has been handed over
    // As they stood when it was delivered.
    std::int64_t workers = 1;
    std::int64_t prefetch = 0;
    std::int64_t pinned_bytes = 0;
    std::optional<DeviceLoad> device;
    // Since the batch before; the first has that of opening the data. Empty unless the source is remote.
    std::optional<Traffic> traffic;
};

}  // namespace feedscope
