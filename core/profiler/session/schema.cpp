#include "feedscope/session/schema.h"

#include <fmt/format.h>

#include "feedscope/base/error.h"
#include "feedscope/base/machine.h"

namespace feedscope {
namespace {

// docs/sessions.md says what the columns mean.
constexpr const char* kTables = R"(
CREATE TABLE run (
    name TEXT, notes TEXT, pipeline TEXT, source_kind TEXT, source_path TEXT, workload TEXT, guard_action TEXT,
    device TEXT, device_model TEXT, device_memory_bytes INTEGER, host TEXT, cpu_model TEXT, cpus INTEGER,
    feedscope_version TEXT, torch_version TEXT, started_at REAL, setup_seconds REAL, seed INTEGER,
    samples INTEGER, epochs INTEGER, steps_per_epoch INTEGER, left_over INTEGER, rank INTEGER,
    world_size INTEGER, batch_size INTEGER, workers INTEGER,
    prefetch INTEGER, vram_budget_bytes INTEGER, ram_budget_bytes INTEGER, disk_budget_bytes INTEGER,
    recorded INTEGER, vram_available_bytes INTEGER, ram_available_bytes INTEGER, disk_available_bytes INTEGER,
    ranks_on_host INTEGER, row_bytes INTEGER, sample_bytes INTEGER, sizes_vary INTEGER, reads_by_batch INTEGER,
    augment INTEGER, sampler_picks INTEGER, drop_last INTEGER, shuffles INTEGER, own_sampler INTEGER,
    own_transform INTEGER, random_steps TEXT, same_view_chance REAL, padding INTEGER, draws_freely INTEGER,
    script TEXT, dataset TEXT, sampler TEXT, has_indices INTEGER, num_workers INTEGER, prefetch_factor INTEGER,
    pin_memory INTEGER, persistent_workers INTEGER, start_method TEXT, pinned_budget_bytes INTEGER,
    model_peak_bytes INTEGER, job_id TEXT, role TEXT, is_dataloader INTEGER, named_by TEXT,
    likely_samples INTEGER, download_bytes INTEGER);
CREATE TABLE prediction (
    base_name TEXT, base_file TEXT, changes TEXT, picks_per_s REAL, wait_share REAL,
    vram_share REAL, ram_share REAL, disk_share REAL, source_share REAL);
CREATE TABLE state (
    status TEXT, paused INTEGER, message TEXT, elapsed_s REAL, events_lost INTEGER,
    updated_at REAL, writer_system TEXT, writer_pid INTEGER, writer_started INTEGER);
CREATE TABLE epochs (
    epoch INTEGER PRIMARY KEY, first_step INTEGER, steps INTEGER, seconds REAL, loss REAL,
    vram_picks INTEGER, ram_picks INTEGER, disk_picks INTEGER, source_picks INTEGER,
    vram_evictions INTEGER, ram_evictions INTEGER, disk_evictions INTEGER,
    picks_per_s REAL, wait_share REAL, wait_p50_ms REAL, wait_p99_ms REAL, startup_wait_ms REAL,
    read_wait_ms REAL, decode_wait_ms REAL, transform_wait_ms REAL, collate_wait_ms REAL, transfer_wait_ms REAL,
    workers INTEGER, prefetch INTEGER, duplicates INTEGER, sync_ms REAL);
CREATE TABLE costs (
    epoch INTEGER, task TEXT, count INTEGER, bytes INTEGER, cpu_ns INTEGER, asleep_ns INTEGER, queued_ns INTEGER,
    PRIMARY KEY (epoch, task));
CREATE TABLE steps (
    step INTEGER PRIMARY KEY, epoch INTEGER, start_s REAL, wait_ms REAL, compute_ms REAL, loss REAL,
    paused INTEGER, requested_s REAL, latency_ms REAL, queue_depth INTEGER,
    vram_picks INTEGER, ram_picks INTEGER, disk_picks INTEGER, source_picks INTEGER,
    read_ms REAL, decode_ms REAL, transform_ms REAL, collate_ms REAL, transfer_ms REAL, held_by TEXT,
    details_lost INTEGER, yardstick_ns INTEGER, sync_ms REAL, forward_ms REAL, backward_ms REAL, optimizer_ms REAL);
CREATE TABLE step_details (step INTEGER PRIMARY KEY, picks BLOB, spans BLOB, moves BLOB);
CREATE TABLE epoch_traffic (
    epoch INTEGER PRIMARY KEY, requests INTEGER, retries INTEGER, bytes INTEGER, awaiting_ns INTEGER,
    receiving_ns INTEGER, quickest_ns INTEGER, slowest_ns INTEGER, busy_ns INTEGER, most_in_flight INTEGER,
    silences INTEGER, silent_ns INTEGER, silent_awaiting_ns INTEGER, silent_receiving_ns INTEGER);
CREATE TABLE step_traffic (
    step INTEGER PRIMARY KEY, requests INTEGER, retries INTEGER, bytes INTEGER, awaiting_ns INTEGER,
    receiving_ns INTEGER, quickest_ns INTEGER, slowest_ns INTEGER, busy_ns INTEGER, most_in_flight INTEGER,
    silences INTEGER, silent_ns INTEGER, silent_awaiting_ns INTEGER, silent_receiving_ns INTEGER);
CREATE TABLE picture_sizes (sample INTEGER PRIMARY KEY, height INTEGER, width INTEGER, file_bytes INTEGER);
CREATE TABLE picture_timings (
    sample INTEGER, shrink INTEGER, pixels INTEGER, whole_ns INTEGER, crop_ns INTEGER, row_ns INTEGER);
CREATE TABLE origins (sample INTEGER PRIMARY KEY, origin TEXT);
CREATE TABLE occupancy (
    time_s REAL, step INTEGER, vram_bytes INTEGER, ram_bytes INTEGER, disk_bytes INTEGER,
    process_bytes INTEGER, device_bytes INTEGER, device_use REAL, pinned_bytes INTEGER);
CREATE TABLE views (
    step INTEGER, row INTEGER, sample INTEGER, repeat INTEGER, epoch INTEGER, served TEXT, origin TEXT,
    checksum INTEGER, format TEXT, thumbnail BLOB, facts TEXT, PRIMARY KEY (step, row));
CREATE TABLE witnesses (step INTEGER, sample INTEGER, repeat INTEGER, epoch INTEGER, checksum INTEGER);
CREATE TABLE violations (
    guard TEXT, context TEXT, step INTEGER, epoch INTEGER, time_s REAL, message TEXT,
    sample INTEGER, repeat INTEGER, origin TEXT, field TEXT, element INTEGER, thumbnail BLOB,
    evidence_cid TEXT, evidence_metadata TEXT, evidence BLOB);
CREATE TABLE guard_checks (guard TEXT PRIMARY KEY, checks INTEGER);
CREATE TABLE decisions (step INTEGER, topic TEXT, choice TEXT, reason TEXT);
CREATE TABLE skipped (sample INTEGER PRIMARY KEY, origin TEXT, reason TEXT);
CREATE TABLE warnings (message TEXT);
CREATE TABLE metrics (step INTEGER, name TEXT, value REAL);
CREATE TABLE pauses (step INTEGER, start_s REAL, seconds REAL, kind TEXT);
CREATE TABLE transforms (
    epoch INTEGER, position INTEGER, name TEXT, calls INTEGER, ms REAL, PRIMARY KEY (epoch, position));
CREATE TABLE process_memory (
    time_s REAL, epoch INTEGER, worker INTEGER, pid INTEGER, own_bytes INTEGER, share_bytes INTEGER);
CREATE TABLE kept_rows (
    step INTEGER, row INTEGER, sample INTEGER, repeat INTEGER, epoch INTEGER, origin TEXT, in_order INTEGER,
    reason TEXT, oddness REAL, PRIMARY KEY (step, row));
CREATE TABLE kept_fields (step INTEGER, field TEXT, cid TEXT, metadata TEXT, npy BLOB);
CREATE TABLE identities (epoch INTEGER, sample INTEGER, name INTEGER, content INTEGER);
CREATE TABLE problems (
    kind TEXT, level TEXT, title TEXT, detail TEXT, advice TEXT, step INTEGER, worker INTEGER, frame INTEGER);
CREATE TABLE problem_samples (problem INTEGER, sample INTEGER, origin TEXT);
CREATE TABLE frames (
    id INTEGER PRIMARY KEY, caller INTEGER, file TEXT, function TEXT, line INTEGER, is_own INTEGER,
    file_checksum INTEGER);
CREATE TABLE stack_samples (step INTEGER, sample INTEGER, frame INTEGER, asleep INTEGER, ms REAL);
CREATE INDEX stack_samples_by_step ON stack_samples (step);
CREATE TABLE stall (
    step INTEGER, start_s REAL, usual_ms REAL, is_of_loop INTEGER, worker INTEGER, sample INTEGER, origin TEXT,
    frame INTEGER);
CREATE TABLE portraits (
    step INTEGER, row INTEGER, stage INTEGER, title TEXT, sample INTEGER, has_sample INTEGER, epoch INTEGER,
    origin TEXT, format TEXT, thumbnail BLOB, facts TEXT, PRIMARY KEY (step, row, stage));
CREATE TABLE field_values (
    epoch INTEGER, first_step INTEGER, last_step INTEGER, name TEXT, dtype TEXT, count INTEGER, is_sampled INTEGER,
    min_value REAL, max_value REAL, mean_value REAL, std_value REAL, PRIMARY KEY (first_step, name));
CREATE TABLE tokens (
    epoch INTEGER PRIMARY KEY, rows INTEGER, positions INTEGER, padding INTEGER, label_positions INTEGER,
    targets INTEGER, rows_without_targets INTEGER);
CREATE TABLE replays (step INTEGER PRIMARY KEY, recipe BLOB);
CREATE TABLE generator_states (id INTEGER PRIMARY KEY, state BLOB);
CREATE TABLE replacement (
    obstacle TEXT, why_no_pipeline TEXT, data TEXT, settings TEXT,
    uncached_ms REAL, cached_ms REAL, cached_share REAL);
)";

}  // namespace

void create_schema(const Database& database) {
    database.execute(fmt::format("PRAGMA application_id = {}", kSessionApplicationId));
    database.execute(fmt::format("PRAGMA user_version = {}", kSessionVersion));
    database.execute_script(kTables);
}

std::string_view table_definition(std::string_view table) {
    const std::string_view rest =
        std::string_view(kTables).substr(std::string_view(kTables).find(fmt::format(" {} (", table)) + 1);
    return rest.substr(0, rest.find(';'));
}

void check_schema(const Database& database) {
    if (database.query<std::int64_t>("PRAGMA application_id") != kSessionApplicationId) {
        throw SessionError(database.file().string() + " is not a Feedscope session");
    }
    if (const auto found = database.query<std::int64_t>("PRAGMA user_version"); found > kSessionVersion) {
        throw SessionError(
            fmt::format("{} has session format {}, and Feedscope {} reads up to format {}; update Feedscope",
                        database.file().string(), found, version(), kSessionVersion));
    }
}

}  // namespace feedscope
