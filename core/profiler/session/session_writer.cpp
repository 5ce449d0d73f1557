#include "feedscope/session/session_writer.h"

#include <fcntl.h>

#include <chrono>

#include "feedscope/base/error.h"
#include "feedscope/base/files.h"
#include "feedscope/base/output_file.h"
#include "feedscope/base/sleep.h"
#include "feedscope/base/units.h"
#include "feedscope/session/loop_tables.h"
#include "feedscope/session/loop_writer.h"
#include "feedscope/session/packing.h"
#include "feedscope/session/publisher.h"
#include "feedscope/session/schema.h"
#include "feedscope/session/session_reader.h"
#include "feedscope/session/source_tables.h"

namespace feedscope {
namespace fs = std::filesystem;
using namespace std::chrono_literals;
namespace {

constexpr auto kWriteInterval = 200ms;
// A watched loader needs the cores for itself.
constexpr auto kWatchedWriteInterval = 500ms;
constexpr auto kPatienceWithReaders = 3000ms;
constexpr auto kPatienceAfterStop = 300ms;
constexpr auto kPatienceWithLongLog = 300ms;
constexpr std::uintmax_t kLongestLog = 8 * kMiB;
constexpr std::size_t kSpareRoom = 128 * kKiB;

// Views are kept at times that grow by this factor, so a day-long run holds about 60 sets of them.
constexpr double kKeptViewsGrowth = 1.2;

std::vector<CostRow> cost_rows(const std::vector<EpochRecord>& epochs) {
    std::vector<CostRow> rows;
    for (const EpochRecord& epoch : epochs) {
        for (std::size_t task = 0; task < kTaskCount; ++task) {
            if (epoch.costs.values[task].count > 0)
                rows.push_back({epoch.epoch, static_cast<Task>(task), epoch.costs.values[task]});
        }
    }
    return rows;
}

// Null where the file system has no nameless files, or no room.
std::unique_ptr<Descriptor> set_room_aside(const fs::path& folder) {
    try {
        auto room = std::make_unique<Descriptor>(folder, O_TMPFILE | O_WRONLY);
        room->write(0, std::string(kSpareRoom, '\0'));
        return room;
    } catch (const FileError&) {
        return nullptr;
    }
}

}  // namespace

void SessionWriter::remove_logs(const fs::path& file) {
    std::error_code absent;
    for (const char* suffix : {"-wal", "-shm", "-journal"}) fs::remove(file.string() + suffix, absent);
}

void SessionWriter::check_target(const fs::path& file, bool overwrite) {
    std::error_code unknown;
    if (!fs::exists(file, unknown)) return;
    if (!fs::is_regular_file(file)) {
        throw SessionError(fmt::format("cannot write the session to {}: it is not a file", file.string()));
    }
    // A session does not know the pipeline file that it came from.
    if (lower_case(file.extension().native()) == ".toml" && !SessionReader::is_session(file))
        throw SessionError(fmt::format("cannot write the session to {}: it is a pipeline", file.string()));
    if (!overwrite)
        throw SessionError(file.string() + " exists; choose another name, or replace it with --force");
    if (SessionReader::is_session(file) && SessionReader(file).state().is_live()) {
        throw SessionError(file.string() +
                           " is being written by a run that is still going; choose another name");
    }
}

SessionWriter::SessionWriter(const fs::path& file, const RunInfo& info, Recorder& recorder,
                             const std::optional<PredictionRecord>& prediction)
    : frames_(std::make_unique<FrameStore>(info.started_at)) {
    make_folder(file.parent_path());
    if (is_on_network(file)) {
        start_published(file, info, prediction);
    } else {
        start_in_place(file, info, prediction);
    }
    follow(recorder, info.is_watched() ? kWatchedWriteInterval : kWriteInterval);
}

SessionWriter::~SessionWriter() = default;

void SessionWriter::start_in_place(const fs::path& file, const RunInfo& info,
                                   const std::optional<PredictionRecord>& prediction) {
    const fs::path draft = fmt::format("{}.{}.new", file.string(), process_.pid);
    create_draft(draft, file, Readers::Owner);
    try {
        database_ = std::make_unique<Database>(draft, Database::Access::Write);
        write_beginning(info, prediction);
        database_->execute("PRAGMA journal_mode = WAL");
        database_.reset();
        remove_logs(file);
        fs::rename(draft, file);
    } catch (...) {
        database_.reset();
        remove_logs(draft);
        fs::remove(draft);
        throw;
    }
    database_ = std::make_unique<Database>(file, Database::Access::Write);
    database_->execute("PRAGMA synchronous = NORMAL");
    spare_room_ = set_room_aside(absolute(file).parent_path());
}

void SessionWriter::start_published(const fs::path& file, const RunInfo& info,
                                    const std::optional<PredictionRecord>& prediction) {
    const fs::path local = make_local_file();
    database_ = std::make_unique<Database>(local, Database::Access::Write);
    // Between transactions the one file is then the whole database. SQLite counts every change in its
    // header only in the normal locking mode.
    database_->execute_script(
        "PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF; PRAGMA locking_mode = NORMAL");
    publisher_ = std::make_unique<Publisher>(local, file);
    write_beginning(info, prediction);
    remove_logs(file);
    publisher_->publish();
}

void SessionWriter::write_beginning(const RunInfo& info, const std::optional<PredictionRecord>& prediction) {
    database_->execute("BEGIN");
    create_schema(*database_);
    insert(*database_, info);
    if (prediction) insert(*database_, *prediction);
    // For its checksum, which tells later whether the script has been edited.
    if (info.has_own_loop() && !info.script.empty())
        frames_->id_of({{info.script, "<module>", 0, true}}, *database_);
    write_state({});
    database_->execute("COMMIT");
}

void SessionWriter::follow(Recorder& recorder, std::chrono::milliseconds interval) {
    thread_ = std::jthread([this, &recorder, interval](const std::stop_token& stop) {
        for (bool last = false; !last;) {
            last = !sleep_unless_stopped(stop, interval);
            drain(recorder, last ? Moment::Last : Moment::Usual);
        }
    });
}

void SessionWriter::flush(Recorder& recorder) {
    if (thread_.joinable()) drain(recorder, Moment::Urgent);
}

void SessionWriter::drain(Recorder& recorder, Moment moment) noexcept {
    const std::lock_guard lock(draining_);
    try {
        // Drained even after a failure, so that the recorder does not grow.
        const Recording recording = recorder.drain();
        if (has_failed_) return;
        write(recording);
        state_ = recording.state;
        if (!publisher_) return shorten_log();
        if (moment == Moment::Last) return publisher_->finish();
        // A job is often killed soon after its first violation.
        const bool is_first_violation = !has_violation_ && !recording.findings.violations.empty();
        has_violation_ |= is_first_violation;
        publisher_->keep_up(is_first_violation || moment == Moment::Urgent);
    } catch (const std::exception& error) {
        if (!has_failed_) give_up(error.what());
    }
}

void SessionWriter::give_up(const std::string& reason) noexcept {
    failure_ = "the recording stopped early: " + reason;
    has_failed_ = true;
    spare_room_.reset();
    try {
        database_->roll_back();
        database_->execute("BEGIN IMMEDIATE");
        write_state({RunStatus::Interrupted, false, failure_, state_.elapsed_s, state_.events_lost});
        database_->execute("COMMIT");
        if (publisher_) publisher_->keep_up(true);
    } catch (const std::exception&) {
        // The session then reads as interrupted once this process has ended.
        return;
    }
}

// SQLite starts its log afresh only at a moment with no reader in it, which readers that overlap never leave.
// Waiting for those that are there makes one: any who come meanwhile read the main file.
void SessionWriter::shorten_log() {
    std::error_code absent;
    const std::uintmax_t bytes = fs::file_size(database_->file().string() + "-wal", absent);
    if (absent || bytes < kLongestLog) return;
    database_->set_patience(kPatienceWithLongLog);
    database_->execute("PRAGMA wal_checkpoint(TRUNCATE)");
    database_->set_patience(Database::kUsualPatience);
}

void SessionWriter::finish() {
    thread_ = {};
    spare_room_.reset();
    if (!publisher_) fold_log_in();
    database_.reset();
    publisher_.reset();
    if (has_failed_) throw SessionError(failure_);
}

// Leaving WAL needs room, and a moment with no reader connected. Without them the session is still whole,
// with its log beside it.
void SessionWriter::fold_log_in() {
    const bool is_awaited = state_.message == kStoppedByUser || has_failed_;
    const std::chrono::milliseconds patience = is_awaited ? kPatienceAfterStop : kPatienceWithReaders;
    const auto deadline = std::chrono::steady_clock::now() + patience;
    database_->set_patience(10ms);
    do {
        try {
            database_->execute("PRAGMA wal_checkpoint(TRUNCATE)");
            if (database_->query<std::string>("PRAGMA journal_mode = DELETE") == "delete") return;
        } catch (const SessionError&) {
            std::this_thread::sleep_for(2ms);
        }
    } while (std::chrono::steady_clock::now() < deadline);
}

void SessionWriter::write(const Recording& recording) {
    const Database& database = *database_;
    database.execute("BEGIN IMMEDIATE");
    Inserter<StepRecord> insert_step(database);
    Inserter<DetailRow> insert_details(database);
    for (const TracedStep& step : recording.steps) {
        insert_step(step.record);
        if (step.picks.empty() && step.spans.empty() && step.moves.empty()) continue;
        insert_details(
            {step.record.step, pack_picks(step.picks), pack_spans(step.spans), pack_moves(step.moves)});
    }
    insert(database, recording.epochs);
    insert(database, cost_rows(recording.epochs));
    for (const EpochRecord& epoch : recording.epochs) {
        if (epoch.traffic) insert(database, EpochTraffic{epoch.epoch, *epoch.traffic});
    }
    insert(database, recording.traffic);
    insert(database, recording.pictures.sizes);
    insert(database, recording.pictures.timings);
    database.execute(
        "UPDATE run SET workers = max(workers, ?1), prefetch = max(prefetch, ?2) WHERE workers < ?1 OR "
        "prefetch < ?2",
        recording.most_workers, recording.deepest_prefetch);
    if (const DataCount& count = recording.count; count.steps_per_epoch > 0) {
        database.execute(
            "UPDATE run SET samples = ?1, sampler_picks = ?2, steps_per_epoch = ?3, left_over = ?4, "
            "likely_samples = iif(?1 > 0, 0, likely_samples) WHERE likely_samples > 0",
            count.samples, count.sampler_picks, count.steps_per_epoch, count.left_over);
    }
    if (const auto& device = recording.device) {
        database.execute("UPDATE run SET model_peak_bytes = ?, vram_available_bytes = ?",
                         device->model_peak_bytes, device->pool_room_bytes);
    }
    insert(database, recording.skipped);
    insert(database, recording.origins);
    insert(database, recording.checksums);
    if (recording.occupancy) insert(database, *recording.occupancy);
    if (!recording.views.empty()) write_views(recording.views, recording.state.elapsed_s);
    for (const Violation& violation : recording.findings.violations) write_violation(violation);
    for (const Guard guard : kGuards) {
        if (recording.findings.checks[guard] == 0) continue;
        database.execute(
            "INSERT INTO guard_checks VALUES (?, ?) ON CONFLICT DO UPDATE SET checks = checks + "
            "excluded.checks",
            name_of(guard), recording.findings.checks[guard]);
    }
    insert(database, recording.findings.decisions);
    for (const std::string& warning : recording.findings.warnings)
        database.execute("INSERT INTO warnings VALUES (?)", without_url_secrets(warning));
    write_loop_records(database, recording.loop, *frames_);
    write_state(recording.state);
    database.execute("COMMIT");
}

void SessionWriter::write_state(const RunState& state) {
    database_->execute("DELETE FROM state");
    insert(*database_, StateRow{state, unix_time(), process_});
}

void SessionWriter::write_views(const std::vector<ViewRecord>& views, double time_s) {
    if (passing_views_step_) database_->execute("DELETE FROM views WHERE step = ?", *passing_views_step_);
    insert(*database_, views);
    const bool kept = time_s >= next_kept_views_s_;
    if (kept) next_kept_views_s_ = time_s * kKeptViewsGrowth;
    passing_views_step_ = kept ? std::nullopt : std::optional(views.front().step);
}

void SessionWriter::write_violation(const Violation& violation) {
    ViolationRow row{violation};
    if (violation.key) {
        row.sample = violation.key->sample;
        row.repeat = violation.key->repeat;
    }
    insert(*database_, row);
    if (!violation.evidence) return;
    const StoredBlock block = StoredBlock::of(*violation.evidence);
    database_->execute(
        "UPDATE violations SET evidence_cid = ?, evidence_metadata = ?, evidence = ? WHERE rowid = "
        "last_insert_rowid()",
        block.cid, block.metadata, Blob{block.npy});
}

}  // namespace feedscope
