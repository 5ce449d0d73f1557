#pragma once
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "feedscope/pick/pick_key.h"
#include "feedscope/trace/batch_trace.h"
#include "feedscope/trace/offers.h"

// What a session holds. Steps count from 0 through the whole run; times ending in _s are seconds
// since its first batch was requested, pauses included.
namespace feedscope {

enum class RunStatus { Running, Finished, Stopped, Failed, Interrupted };

constexpr std::string_view name_of(RunStatus status) {
    return EnumArray<RunStatus, std::string_view, 5>{
        {"running", "finished", "stopped", "failed", "interrupted"}}[status];
}

// A PyTorch DataLoader as it was when first iterated, or whatever else gives a script its batches.
struct WatchedLoader {
    std::string dataset;  // the names of their classes
    std::string sampler;
    // If not, as with an IterableDataset, a pick's sample is merely its place among the epoch's deliveries.
    bool has_indices = false;
    std::int64_t num_workers = 0;
    std::int64_t prefetch_factor = 0;  // 0 without workers
    bool pin_memory = false;
    bool persistent_workers = false;
    std::string start_method;  // "fork", "spawn" or "forkserver"; empty without workers
    // If not, `dataset` names the iterable or the function, whose time all counts as reading.
    bool is_dataloader = true;
    std::string named_by;  // what a SampleIdentity's name is of: "file", "key", "index", or empty
};

// Fixed when the run starts, but for the count of remote shards, the workers, the prefetch depth, the model's
// peak and the VRAM that it leaves available, and for the name and the notes, which the user may change once
// it has ended.
struct RunInfo {
    std::string name;
    std::string notes;
    std::string pipeline;     // TOML with every setting spelled out
    std::string source_kind;  // never "auto"
    std::string source_path;  // empty for `synthetic`
    std::string workload;
    std::string guard_action;  // "stop", "log" or "report"
    std::string device;        // "cpu", "cuda:0" or "emulated"
    std::string device_model;
    std::int64_t device_memory_bytes = 0;  // 0 on the CPU
    std::string host;
    std::string cpu_model;
    std::int64_t cpus = 0;  // that the ranks on the host have between them
    std::string feedscope_version;
    std::string torch_version;
    double started_at = 0;     // Unix time
    double setup_seconds = 0;  // opening the source and building the model, before the first epoch
    std::uint64_t seed = 0;
    // This and the other figures of a DataCount are 0 until the run has counted its remote shards.
    std::int64_t samples = 0;
    std::int64_t likely_samples = 0;  // an estimate, for as long as that takes; otherwise 0
    std::int64_t epochs = 0;          // planned
    std::int64_t steps_per_epoch = 0;
    std::int64_t left_over = 0;  // picks of each epoch that no rank delivers, on purpose
    std::int64_t rank = 0;
    std::int64_t world_size = 1;
    std::int64_t batch_size = 0;
    std::int64_t workers = 0;            // the most so far
    std::int64_t prefetch = 0;           // likewise
    PerTier<std::int64_t> budget_bytes;  // 0 for a tier that is off or absent
    std::int64_t download_bytes = 0;     // of tiers.disk, beside its budget: for copies of remote data
    bool recorded = true;                // false: no steps and no views, only totals
    // Both are 0 unless Feedscope's loader feeds a card.
    std::int64_t pinned_budget_bytes = 0;
    std::int64_t model_peak_bytes = 0;  // as in DeviceLoad

    // For predictions.
    PerTier<std::int64_t> available_bytes;  // what a budget's percentage is of
    std::int64_t ranks_on_host = 1;
    std::int64_t row_bytes = 0;     // as delivered
    std::int64_t sample_bytes = 0;  // as a tier keeps it; the first one's, if sizes vary
    bool sizes_vary = false;
    bool reads_by_batch = false;

    // For the audit.
    std::int64_t augment = 1;
    std::int64_t sampler_picks = 0;  // of each epoch, for all ranks, with those left over
    bool drop_last = false;
    bool shuffles = false;     // each epoch is meant to have an order of its own
    bool own_sampler = false;  // a watched one counts as such if nothing says what it is meant to draw
    bool own_transform = false;
    std::string random_steps;     // "random_crop, horizontal_flip"
    double same_view_chance = 1;  // at most, that two keys draw alike; 1 if nothing is meant to be random
    std::int64_t padding = 0;     // picks of each epoch that are repeated on purpose, to even out the ranks
    bool draws_freely = false;    // the sampler may repeat or leave out any sample

    // A script's loop takes epochs of any number and length, so `epochs` is 0 and `steps_per_epoch` is what a
    // whole one would have. That and `samples` are 0 where the dataset has no length.
    std::string script;  // its path; empty if the loop is ours
    WatchedLoader watched;
    std::string job_id;  // the same for a script's ranks and loaders; empty if the loop is ours
    // "training" once a batch has had a backward pass, "validation" for batches that are used without
    // gradients, and empty while neither has been seen.
    std::string role;

    bool is_uncounted() const noexcept { return samples == 0 && likely_samples > 0; }
    bool has_own_loop() const noexcept { return workload == "script"; }
    // Its picks all count as served by the source, all of their time in __getitem__ but for a Compose counts
    // as read, and `pipeline` has only what settings the two loaders share.
    bool is_watched() const noexcept { return source_kind == "watched"; }

    Offers offers() const noexcept {
        const bool loads = !is_watched();
        const bool loops = !has_own_loop();
        return {.tiers = loads,
                .indices = loads || watched.has_indices,
                .replay = loads,
                .pipeline = loads,
                .what_if = loads,
                .trials = loops,
                .schedule = loops,
                .own_stages = loads,
                .batch_guards = loads,
                .model = loops,
                .script_figures = !loops,
                .stacks = !loads,
                .worker_memory = !loads};
    }

    // As the user would count and name them.
    std::int64_t worker_count() const noexcept { return is_watched() ? watched.num_workers : workers; }
    bool loads_inline() const noexcept { return is_watched() && watched.num_workers == 0; }
    const std::string& data_kind() const noexcept { return is_watched() ? watched.dataset : source_kind; }
};

// The message of a run that no guard stopped.
inline constexpr std::string_view kStoppedByUser = "stopped by the user";

// Rewritten as the run goes on.
struct RunState {
    RunStatus status = RunStatus::Running;
    bool paused = false;
    std::string message;  // why it stopped or failed; if it is running, that this is only a snapshot
    double elapsed_s = 0;
    std::int64_t events_lost = 0;

    // Whether there is more to come.
    bool is_live() const noexcept { return status == RunStatus::Running && message.empty(); }
};

// The parts of a step with a backward pass. The forward pass lasts until that begins, so it includes the
// loss.
struct Phases {
    double forward_ms = 0;
    double backward_ms = 0;
    double optimizer_ms = 0;

    bool operator==(const Phases&) const = default;
};

struct StepRecord {
    std::int64_t step = 0;
    std::int64_t epoch = 0;
    double start_s = 0;  // when the loop asked for the batch
    double wait_ms = 0;
    double compute_ms = 0;
    std::optional<double> loss;    // empty without a model; may be NaN or infinite
    bool paused = false;           // its batch was prefetched during a pause, so statistics leave it out
    double requested_s = 0;        // when prefetch began on the batch
    double latency_ms = 0;         // from then until it was ready
    std::int64_t queue_depth = 0;  // batches ready when the loop asked
    PerTier<std::int64_t> served;
    PerStage<double> work_ms;         // summed over all threads
    Stage held_by = Stage::Read;      // what most of its wait is attributed to
    bool details_lost = false;        // its picks and spans, because the writer fell behind
    std::int64_t calibration_ns = 0;  // the mean while its batch was made; 0 if none was timed
    double sync_ms = 0;               // of compute_ms, spent in collectives with other ranks
    Phases phases;                    // of compute_ms too; all 0 where they were not seen
};

struct EpochRecord {
    std::int64_t epoch = 0;
    std::int64_t first_step = 0;
    std::int64_t steps = 0;
    double seconds = 0;          // without pauses
    std::optional<double> loss;  // the mean of the finite losses
    PerTier<std::int64_t> served;
    PerTier<std::int64_t> evictions;
    std::int64_t duplicates = 0;  // samples without indices that were seen to come from several workers

    // These leave out the steps marked as paused.
    double picks_per_s = 0;
    double wait_share = 0;  // 0 to 1
    double wait_p50_ms = 0;
    double wait_p99_ms = 0;
    double startup_wait_ms = 0;  // for the run's first batch, or for a later epoch's first if that stalled
    PerStage<double> wait_ms;    // all other waiting, by what held each awaited batch up
    double sync_ms = 0;

    // At its last step.
    std::int64_t workers = 0;
    std::int64_t prefetch = 0;
    PerTask<Cost> costs;
    std::optional<Traffic> traffic;  // empty unless the source is remote

    std::int64_t picks() const { return served.sum(); }
};

// The requests that ended between the delivery of a step's batch and that of the one before.
struct StepTraffic {
    std::int64_t step = 0;
    Traffic traffic;
};

struct OccupancyRecord {
    double time_s = 0;
    std::int64_t step = 0;
    PerTier<std::int64_t> used_bytes;
    std::int64_t process_bytes = 0;
    std::optional<std::int64_t> device_bytes;  // GPU memory in use, by anyone
    std::optional<double> device_use;          // 0 to 1: the share of time in which any kernel ran
    std::int64_t pinned_bytes = 0;
};

// One delivery of one of the few samples by which the audit tells whether views change.
struct ChecksumRecord {
    std::int64_t step = 0;
    PickKey key;
    std::uint32_t checksum = 0;  // CRC-32 of the delivered row's bytes, field after field
};

// A thumbnail of one row as the model saw it.
struct ViewRecord {
    std::int64_t step = 0;
    std::int64_t row = 0;
    PickKey key;
    Tier served = Tier::Source;
    std::string origin;
    std::uint32_t checksum = 0;  // CRC-32 of the delivered row's bytes
    std::string format;          // "png" or "jpeg"
    std::string thumbnail;       // that file's bytes
    std::string facts;           // JSON, as docs/sessions.md lays out; may be empty
};

}  // namespace feedscope
