#include "feedscope/session/session_reader.h"

#include <algorithm>
#include <utility>

#include "feedscope/base/clock.h"
#include "feedscope/base/error.h"
#include "feedscope/base/units.h"
#include "feedscope/session/fetched_copy.h"
#include "feedscope/session/loop_tables.h"
#include "feedscope/session/packing.h"
#include "feedscope/session/schema.h"
#include "feedscope/session/source_tables.h"
#include "feedscope/session/stack_tables.h"

namespace feedscope {
namespace fs = std::filesystem;
namespace {

constexpr std::string_view kLeftOut = "left out, since it may quote the data";
thread_local bool is_withholding = false;

std::string name_of_sample(std::int64_t sample) {
    return fmt::format("sample {}", sample);
}

// Those that are our own up to their first colon keep that much.
std::string withheld_ending(const std::string& message) {
    const std::string start = message.substr(0, message.find(':'));
    if (message.empty() || message == kStoppedByUser) return message;
    const bool is_ours =
        start.starts_with("the script ended with") || start.starts_with("the recording") ||
        start.starts_with("the GPU failed") ||
        (start.starts_with("the ") && start.find(" guard fired at step ") != std::string::npos);
    return is_ours ? start : fmt::format("the reason is {}", kLeftOut);
}

template <class Record>
std::optional<Record> first_of(std::vector<Record> records) {
    return records.empty() ? std::nullopt : std::optional(std::move(records.front()));
}

template <class Record>
Record only_row(const Database& database) {
    std::optional<Record> record = first_of(select<Record>(database, "LIMIT 1"));
    if (!record)
        throw SessionError(fmt::format("{} is damaged: its {} table is empty", database.file().string(),
                                       Table<Record>::kName));
    return *record;
}

std::uint64_t seed_of(const Database& database) {
    return database.query<std::uint64_t>("SELECT seed FROM run");
}

template <class View>
std::vector<View> with_seed(std::vector<View> views, const Database& database) {
    const std::uint64_t seed = seed_of(database);
    for (View& view : views) {
        view.key.seed = seed;
        if constexpr (requires { view.origin; }) {
            if (is_withholding) view.origin = name_of_sample(view.key.sample);
        }
        if constexpr (requires { view.facts; }) {
            if (is_withholding) view.facts.clear();
        }
    }
    return views;
}

TensorBlock verified(const StoredBlock& block, std::string_view what, const Database& database) {
    try {
        return block.verified();
    } catch (const Error& error) {
        throw SessionError(
            fmt::format("{} in {} is damaged: {}", what, database.file().string(), error.what()));
    }
}

template <class Item>
std::vector<Item> unpacked(std::vector<Item> (*unpack)(std::string_view), std::string_view bytes,
                           const Database& database) {
    try {
        return unpack(bytes);
    } catch (const SessionError& error) {
        throw SessionError(fmt::format("session {}: {}", database.file().string(), error.what()));
    }
}

template <class Item>
void visit_details(const Database& database, std::string_view column, std::int64_t first, std::int64_t end,
                   std::vector<Item> (*unpack)(std::string_view),
                   const SessionReader::DetailVisitor<Item>& visit) {
    Statement statement(
        database,
        fmt::format("SELECT step, {} FROM step_details WHERE step >= ? AND step < ? ORDER BY step", column));
    statement.bind(first);
    statement.bind(end);
    std::int64_t step = 0;
    for (std::string bytes; statement.next_row();) {
        statement.read(step);
        statement.read(bytes);
        CellCheck{database, "step_details"}({"step"}, step);
        visit(step, unpacked(unpack, bytes, database));
    }
}

std::int64_t size_of(const Database& database) {
    return database.query<std::int64_t>("PRAGMA page_count") *
           database.query<std::int64_t>("PRAGMA page_size");
}

// Analyses walk through every number of a step, so a damaged one would keep them for days.
void check_it_can_hold(const Database& database, std::int64_t steps) {
    if (0 <= steps && steps <= size_of(database)) return;
    throw SessionError(fmt::format("the session {} is damaged: it is too small for its {} steps",
                                   database.file().string(), steps));
}

}  // namespace

SessionReader::Withholding::Withholding(bool is_on) : was_on_(std::exchange(is_withholding, is_on)) {}

SessionReader::Withholding::~Withholding() {
    is_withholding = was_on_;
}

SessionReader::SessionReader(const fs::path& file) {
    std::error_code problem;
    if (!fs::is_regular_file(file, problem)) {
        throw SessionError(fmt::format("cannot open the session {}: {}", file.string(),
                                       problem ? problem.message() : "it is not a file"));
    }
    database_ = std::make_unique<Database>(file, Database::Access::Read);
    database_->execute("BEGIN");
    check_schema(*database_);
    add_missing_tables(*database_);
}

SessionReader::~SessionReader() = default;

bool SessionReader::is_session(const fs::path& file) {
    try {
        std::error_code missing;
        return fs::is_regular_file(file, missing) &&
               Database(file, Database::Access::Read).query<std::int64_t>("PRAGMA application_id") ==
                   kSessionApplicationId;
    } catch (const SessionError&) {
        return false;
    }
}

RunInfo SessionReader::info() const {
    // Predictions try every count of workers up to these, and tables have a row for each rank.
    constexpr std::int64_t kMostOfAKind = 1 << 20;
    RunInfo info = only_row<RunInfo>(*database_);
    const auto most =
        std::max<std::int64_t>({info.watched.num_workers, info.workers, info.cpus, info.world_size});
    if (most <= kMostOfAKind) return info;
    throw SessionError(fmt::format("the session {} is damaged: no run has {} workers, cores or ranks",
                                   database_->file().string(), most));
}

std::optional<PredictionRecord> SessionReader::prediction() const {
    return first_of(select<PredictionRecord>(*database_, "LIMIT 1"));
}

RunState SessionReader::state() const {
    auto [state, updated_at, writer] = only_row<StateRow>(*database_);
    if (is_withholding && state.status != RunStatus::Running) state.message = withheld_ending(state.message);
    // The latest copy on a network file system can be old, so its writer touches the file in between.
    if (state.is_live() && is_on_network(database_->file()) && was_touched_lately(database_->file()))
        updated_at = unix_time();
    if (state.is_live() && !writer.is_alive(unix_time() - updated_at)) {
        if (!writer.is_follower()) state.status = RunStatus::Interrupted;
        state.paused = false;
        state.message = writer.is_follower()
                            ? kLastHeardOf
                            : "the process that was writing this session ended without finishing it";
    }
    return state;
}

std::int64_t SessionReader::size_bytes() const {
    return size_of(*database_);
}

std::vector<EpochRecord> SessionReader::epochs() const {
    std::vector<EpochRecord> epochs = select<EpochRecord>(*database_, "ORDER BY epoch");
    std::int64_t end = 0;
    for (const EpochRecord& epoch : epochs) end = std::max(end, epoch.first_step + epoch.steps);
    if (database_->query<std::int64_t>("SELECT recorded FROM run") != 0) check_it_can_hold(*database_, end);
    for (const EpochTraffic& row : select<EpochTraffic>(*database_, "")) {
        const auto found = std::ranges::lower_bound(epochs, row.epoch, {}, &EpochRecord::epoch);
        if (found != epochs.end() && found->epoch == row.epoch) found->traffic = row.traffic;
    }
    return epochs;
}

bool SessionReader::has_traffic() const {
    return database_->query<bool>("SELECT 1 FROM epoch_traffic LIMIT 1");
}

std::vector<StepTraffic> SessionReader::traffic(std::int64_t first, std::int64_t end) const {
    return select<StepTraffic>(*database_, "WHERE step >= ? AND step < ? ORDER BY step", first, end);
}

PictureRecords SessionReader::pictures() const {
    constexpr std::int64_t kLongestSide = 1 << 24;
    return {
        select<PictureSize>(
            *database_, "WHERE min(height, width, file_bytes) > 0 AND max(height, width) < ? ORDER BY sample",
            kLongestSide),
        select<PictureTiming>(*database_, "WHERE min(shrink, pixels) > 0 ORDER BY rowid")};
}

PerTask<Cost> SessionReader::costs(std::int64_t first, std::int64_t end) const {
    PerTask<Cost> costs;
    for (const CostRow& row : select<CostRow>(*database_, "WHERE epoch >= ? AND epoch < ?", first, end))
        costs[row.task] += row.cost;
    return costs;
}

std::vector<StepRecord> SessionReader::steps(std::int64_t first, std::int64_t limit) const {
    return select<StepRecord>(*database_, "WHERE step >= ? ORDER BY step LIMIT ?", first, limit);
}

std::optional<StepRecord> SessionReader::step(std::int64_t number) const {
    return first_of(select<StepRecord>(*database_, "WHERE step = ?", number));
}

std::int64_t SessionReader::step_count() const {
    const auto steps = database_->query<std::int64_t>("SELECT max(step) + 1 FROM steps");
    check_it_can_hold(*database_, steps);
    return steps;
}

void SessionReader::for_each_step(std::int64_t first,
                                  const std::function<void(const StepRecord&)>& visit) const {
    constexpr std::int64_t kStepsPerQuery = 8192;
    for (std::vector<StepRecord> some; !(some = steps(first, kStepsPerQuery)).empty();
         first = some.back().step + 1) {
        for (const StepRecord& step : some) visit(step);
    }
}

std::vector<StepRecord> SessionReader::longest_waits(double least_ms, std::int64_t limit) const {
    return select<StepRecord>(*database_, "WHERE wait_ms >= ? ORDER BY wait_ms DESC LIMIT ?", least_ms,
                              limit);
}

std::pair<std::int64_t, std::int64_t> SessionReader::non_finite_losses() const {
    Statement statement(*database_, "SELECT sum(loss = 'NaN' OR abs(loss) = 9e999), count(loss) FROM steps");
    statement.next_row();
    std::pair<std::int64_t, std::int64_t> counts;
    statement.read(counts.first);
    statement.read(counts.second);
    return counts;
}

std::vector<PickTrace> SessionReader::picks(std::int64_t step) const {
    return unpacked(unpack_picks,
                    database_->query<std::string>("SELECT picks FROM step_details WHERE step = ?", step),
                    *database_);
}

std::vector<Span> SessionReader::spans(std::int64_t step) const {
    return unpacked(unpack_spans,
                    database_->query<std::string>("SELECT spans FROM step_details WHERE step = ?", step),
                    *database_);
}

void SessionReader::for_each_picks(std::int64_t first, std::int64_t end,
                                   const DetailVisitor<PickTrace>& visit) const {
    visit_details(*database_, "picks", first, end, unpack_picks, visit);
}

void SessionReader::for_each_spans(std::int64_t first, std::int64_t end,
                                   const DetailVisitor<Span>& visit) const {
    visit_details(*database_, "spans", first, end, unpack_spans, visit);
}

void SessionReader::for_each_moves(std::int64_t first, std::int64_t end,
                                   const DetailVisitor<Move>& visit) const {
    visit_details(*database_, "moves", first, end, unpack_moves, visit);
}

std::string SessionReader::origin(std::int64_t sample) const {
    if (is_withholding) return name_of_sample(sample);
    return without_url_secrets(database_->query<std::string>(
        "SELECT origin FROM origins WHERE sample = ?1 UNION ALL SELECT origin FROM skipped WHERE sample = ?1 "
        "UNION ALL SELECT origin FROM views WHERE sample = ?1 UNION ALL SELECT origin FROM violations WHERE "
        "sample = ?1 UNION ALL SELECT origin FROM kept_rows WHERE sample = ?1",
        sample));
}

std::vector<OccupancyRecord> SessionReader::occupancy(std::int64_t first) const {
    return select<OccupancyRecord>(*database_, "WHERE rowid > ? ORDER BY rowid", first);
}

std::optional<OccupancyRecord> SessionReader::latest_occupancy() const {
    return first_of(select<OccupancyRecord>(*database_, "ORDER BY rowid DESC LIMIT 1"));
}

PerTier<std::int64_t> SessionReader::peak_bytes() const {
    Statement statement(*database_, "SELECT max(vram_bytes), max(ram_bytes), max(disk_bytes) FROM occupancy");
    statement.next_row();
    PerTier<std::int64_t> peaks;
    for (const Tier tier : kKeepingTiers) statement.read(peaks[tier]);
    return peaks;
}

std::int64_t SessionReader::peak_pinned_bytes() const {
    return database_->query<std::int64_t>(
        fmt::format("SELECT max({}) FROM occupancy", column_sql(*database_, "occupancy", "pinned_bytes")));
}

std::vector<ViewRecord> SessionReader::latest_views() const {
    return with_seed(
        select<ViewRecord>(*database_, "WHERE step = (SELECT max(step) FROM views) ORDER BY row"),
        *database_);
}

std::optional<ViewRecord> SessionReader::view(const PickKey& key) const {
    return first_of(with_seed(select<ViewRecord>(*database_, "WHERE sample = ? AND repeat = ? AND epoch = ?",
                                                 key.sample, key.repeat, key.epoch),
                              *database_));
}

std::vector<ViewRecord> SessionReader::views() const {
    return with_seed(select<ViewRecord>(*database_, "ORDER BY step, row"), *database_);
}

std::vector<ViewRecord> SessionReader::views_at(std::int64_t step) const {
    return with_seed(select<ViewRecord>(*database_, "WHERE step = ? ORDER BY row", step), *database_);
}

std::vector<ChecksumRecord> SessionReader::checksums() const {
    return with_seed(select<ChecksumRecord>(*database_, "ORDER BY rowid"), *database_);
}

std::vector<Violation> SessionReader::violations(std::int64_t first) const {
    const std::uint64_t seed = seed_of(*database_);
    std::vector<Violation> violations;
    for (ViolationRow& row : select<ViolationRow>(*database_, "WHERE rowid > ? ORDER BY rowid", first)) {
        if (row.sample) {
            row.violation.key = {*row.sample, row.repeat.value_or(0),
                                 static_cast<std::uint64_t>(row.violation.epoch), seed};
        }
        if (is_withholding) {
            row.violation.origin = row.sample ? name_of_sample(*row.sample) : "";
            if (row.violation.guard != "finite" && row.violation.guard != "workers")
                row.violation.message = fmt::format("What it found is {}", kLeftOut);
        }
        violations.push_back(std::move(row.violation));
    }
    return violations;
}

std::optional<TensorBlock> SessionReader::evidence(std::int64_t violation_number) const {
    const auto column = [&](std::string_view name) {
        return database_->query<std::string>(fmt::format("SELECT {} FROM violations WHERE rowid = ?", name),
                                             violation_number + 1);
    };
    const StoredBlock block{column("evidence_cid"), column("evidence_metadata"), column("evidence")};
    if (block.cid.empty()) return std::nullopt;
    return verified(block, fmt::format("the evidence of violation {}", violation_number), *database_);
}

PerGuard<std::int64_t> SessionReader::guard_checks() const {
    PerGuard<std::int64_t> checks;
    for (const Guard guard : kGuards)
        checks[guard] =
            database_->query<std::int64_t>("SELECT checks FROM guard_checks WHERE guard = ?", name_of(guard));
    return checks;
}

std::vector<Decision> SessionReader::decisions() const {
    std::vector<Decision> decisions = select<Decision>(*database_, "ORDER BY rowid");
    if (is_withholding)
        std::erase_if(decisions, [](const Decision& each) { return each.topic == Decision::kData; });
    return decisions;
}

std::vector<SkippedSample> SessionReader::skipped() const {
    std::vector<SkippedSample> samples = select<SkippedSample>(*database_, "ORDER BY sample");
    for (SkippedSample& each : samples) {
        if (is_withholding) each = {each.sample, name_of_sample(each.sample), std::string(kLeftOut)};
    }
    return samples;
}

std::vector<std::string> SessionReader::warnings() const {
    Statement statement(*database_, "SELECT message FROM warnings ORDER BY rowid");
    std::vector<std::string> warnings;
    while (statement.next_row()) statement.read(warnings.emplace_back());
    if (is_withholding && !warnings.empty())
        return {fmt::format("The run had {}, whose text is {}.",
                            format_counted(std::ssize(warnings), "warning"), kLeftOut)};
    std::ranges::transform(warnings, warnings.begin(), without_url_secrets);
    return warnings;
}

std::vector<MetricRecord> SessionReader::metrics(std::int64_t first) const {
    return select<MetricRecord>(*database_, "WHERE rowid > ? ORDER BY rowid", first);
}

std::vector<PauseRecord> SessionReader::pauses(std::int64_t first) const {
    return select<PauseRecord>(*database_, "WHERE rowid > ? ORDER BY rowid", first);
}

std::vector<ProcessMemoryRecord> SessionReader::process_memory(std::int64_t first) const {
    return select<ProcessMemoryRecord>(*database_, "WHERE rowid > ? ORDER BY rowid", first);
}

std::vector<TransformRecord> SessionReader::transforms(std::int64_t epoch) const {
    return select<TransformRecord>(*database_, "WHERE epoch = ? ORDER BY position", epoch);
}

std::vector<Problem> SessionReader::problems() const {
    std::vector<Problem> problems;
    for (ProblemRow& row : select<ProblemRow>(*database_, "ORDER BY rowid"))
        problems.emplace_back(std::move(row.problem)).stack = stack(row.frame);
    for (ProblemSampleRow& row : select<ProblemSampleRow>(*database_, "ORDER BY rowid")) {
        if (is_withholding) row.sample.origin = name_of_sample(row.sample.sample);
        if (row.problem >= 1 && row.problem <= std::ssize(problems))
            problems[row.problem - 1].samples.push_back(std::move(row.sample));
    }
    for (Problem& problem : problems) {
        if (is_withholding) problem.detail.clear();
    }
    return problems;
}

std::vector<SampleIdentity> SessionReader::identities(std::int64_t end) const {
    return select<SampleIdentity>(*database_, "WHERE sample < ? ORDER BY rowid", end);
}

std::vector<std::int64_t> SessionReader::kept_steps() const {
    Statement statement(*database_, "SELECT DISTINCT step FROM kept_fields ORDER BY step");
    std::vector<std::int64_t> steps;
    while (statement.next_row()) statement.read(steps.emplace_back());
    return steps;
}

std::optional<KeptBatch> SessionReader::kept_batch(std::int64_t step) const {
    KeptBatch batch{step,
                    with_seed(select<KeptRow>(*database_, "WHERE step = ? ORDER BY row", step), *database_)};
    for (const KeptFieldRow& row : select<KeptFieldRow>(*database_, "WHERE step = ? ORDER BY rowid", step))
        batch.fields.push_back(verified(row.block, fmt::format("the batch of step {}", step), *database_));
    return batch.fields.empty() ? std::nullopt : std::optional(std::move(batch));
}

std::optional<Stall> SessionReader::stall() const {
    std::optional<StallRow> row = first_of(select<StallRow>(*database_, "LIMIT 1"));
    if (!row) return std::nullopt;
    if (row->sample)
        row->stall.sample = {*row->sample, is_withholding ? name_of_sample(*row->sample) : row->origin};
    row->stall.stack = stack(row->frame);
    return row->stall;
}

std::vector<Portrait> SessionReader::portraits(std::int64_t step) const {
    if (is_withholding) return {};
    std::vector<Portrait> portraits =
        select<Portrait>(*database_, "WHERE step = ? ORDER BY row, stage", step);
    const std::uint64_t seed = seed_of(*database_);
    for (Portrait& each : portraits) each.view.key.seed = seed;
    return portraits;
}

std::optional<Portrait> SessionReader::portrait(std::int64_t sample, std::optional<std::int64_t> step) const {
    if (is_withholding) return {};
    std::optional<Portrait> portrait = first_of(select<Portrait>(
        *database_,
        "WHERE sample = ? AND has_sample AND stage = 0 ORDER BY step IS ? DESC, step DESC LIMIT 1", sample,
        step));
    if (portrait) portrait->view.key.seed = seed_of(*database_);
    return portrait;
}

std::vector<FieldValues> SessionReader::field_values() const {
    if (is_withholding) return {};
    return select<FieldValues>(*database_, "ORDER BY first_step, rowid");
}

}  // namespace feedscope
