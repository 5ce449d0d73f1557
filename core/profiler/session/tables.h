#pragma once
#include <fmt/format.h>

#include <forward_list>
#include <string>
#include <vector>

#include "feedscope/base/text.h"
#include "feedscope/session/cell_check.h"
#include "feedscope/session/database.h"
#include "feedscope/session/migrations.h"
#include "feedscope/session/writer_process.h"
#include "feedscope/trace/prediction.h"
#include "feedscope/trace/records.h"

// Which member of a record goes in which column. The writer and the reader share these lists.
namespace feedscope {

struct StateRow {
    RunState state;
    double updated_at = 0;
    WriterProcess writer;
};

struct CostRow {
    std::int64_t epoch = 0;
    Task task = Task::Source;
    Cost cost;
};

struct DetailRow {
    std::int64_t step = 0;
    std::string picks;
    std::string spans;
    std::string moves;
};

// A violation's key is optional as a whole, and shares its epoch with the step.
struct ViolationRow {
    Violation violation;
    std::optional<std::int64_t> sample;
    std::optional<std::int64_t> repeat;
};

template <class Record>
struct Table;

template <>
struct Table<RunInfo> {
    static constexpr std::string_view kName = "run";
    static void visit(auto& info, auto&& column) {
        column({"name"}, info.name);
        column({"notes"}, info.notes);
        column({"pipeline"}, info.pipeline);
        column({"source_kind"}, info.source_kind);
        column({"source_path"}, info.source_path);
        column({"workload"}, info.workload);
        column({"guard_action"}, info.guard_action);
        column({"device"}, info.device);
        column({"device_model"}, info.device_model);
        column({"device_memory_bytes"}, info.device_memory_bytes);
        column({"host"}, info.host);
        column({"cpu_model"}, info.cpu_model);
        column({"cpus"}, info.cpus);
        column({"feedscope_version"}, info.feedscope_version);
        column({"torch_version"}, info.torch_version);
        column({"started_at"}, info.started_at);
        column({"setup_seconds"}, info.setup_seconds);
        column({"seed"}, info.seed);
        column({"samples"}, info.samples);
        column({"epochs"}, info.epochs);
        column({"steps_per_epoch"}, info.steps_per_epoch);
        column({"left_over"}, info.left_over);
        column({"rank"}, info.rank);
        column({"world_size"}, info.world_size);
        column({"batch_size"}, info.batch_size);
        column({"workers"}, info.workers);
        column({"prefetch"}, info.prefetch);
        for (const Tier tier : kKeepingTiers)
            column({name_of(tier), "_budget_bytes"}, info.budget_bytes[tier]);
        column({"recorded"}, info.recorded);
        for (const Tier tier : kKeepingTiers)
            column({name_of(tier), "_available_bytes"}, info.available_bytes[tier]);
        column({"ranks_on_host"}, info.ranks_on_host);
        column({"row_bytes"}, info.row_bytes);
        column({"sample_bytes"}, info.sample_bytes);
        column({"sizes_vary"}, info.sizes_vary);
        column({"reads_by_batch"}, info.reads_by_batch);
        column({"augment"}, info.augment);
        column({"sampler_picks"}, info.sampler_picks);
        column({"drop_last"}, info.drop_last);
        column({"shuffles"}, info.shuffles);
        column({"own_sampler"}, info.own_sampler);
        column({"own_transform"}, info.own_transform);
        column({"random_steps"}, info.random_steps);
        column({"same_view_chance"}, info.same_view_chance);
        column({"padding"}, info.padding);
        column({"draws_freely"}, info.draws_freely);
        column({"script"}, info.script);
        column({"dataset"}, info.watched.dataset);
        column({"sampler"}, info.watched.sampler);
        column({"has_indices"}, info.watched.has_indices);
        column({"num_workers"}, info.watched.num_workers);
        column({"prefetch_factor"}, info.watched.prefetch_factor);
        column({"pin_memory"}, info.watched.pin_memory);
        column({"persistent_workers"}, info.watched.persistent_workers);
        column({"start_method"}, info.watched.start_method);
        column({"pinned_budget_bytes"}, info.pinned_budget_bytes);
        column({"model_peak_bytes"}, info.model_peak_bytes);
        column({"job_id"}, info.job_id);
        column({"role"}, info.role);
        column({"is_dataloader"}, info.watched.is_dataloader);
        column({"named_by"}, info.watched.named_by);
        column({"likely_samples"}, info.likely_samples);
        column({"download_bytes"}, info.download_bytes);
    }
};

template <>
struct Table<PredictionRecord> {
    static constexpr std::string_view kName = "prediction";
    static void visit(auto& prediction, auto&& column) {
        column({"base_name"}, prediction.base_name);
        column({"base_file"}, prediction.base_file);
        column({"changes"}, prediction.changes);
        column({"picks_per_s"}, prediction.pace.picks_per_s);
        column({"wait_share"}, prediction.pace.wait_share);
        for (const Tier tier : kTiers) column({name_of(tier), "_share"}, prediction.pace.served[tier]);
    }
};

template <>
struct Table<StateRow> {
    static constexpr std::string_view kName = "state";
    static void visit(auto& row, auto&& column) {
        column({"status"}, Named{row.state.status, RunStatus::Interrupted});
        column({"paused"}, row.state.paused);
        column({"message"}, row.state.message);
        column({"elapsed_s"}, row.state.elapsed_s);
        column({"events_lost"}, row.state.events_lost);
        column({"updated_at"}, row.updated_at);
        column({"writer_system"}, row.writer.system);
        column({"writer_pid"}, row.writer.pid);
        column({"writer_started"}, row.writer.started);
    }
};

template <>
struct Table<EpochRecord> {
    static constexpr std::string_view kName = "epochs";
    static void visit(auto& epoch, auto&& column) {
        column({"epoch"}, epoch.epoch);
        column({"first_step"}, epoch.first_step);
        column({"steps"}, epoch.steps);
        column({"seconds"}, epoch.seconds);
        column({"loss"}, epoch.loss);
        for (const Tier tier : kTiers) column({name_of(tier), "_picks"}, epoch.served[tier]);
        for (const Tier tier : kKeepingTiers) column({name_of(tier), "_evictions"}, epoch.evictions[tier]);
        column({"picks_per_s"}, epoch.picks_per_s);
        column({"wait_share"}, epoch.wait_share);
        column({"wait_p50_ms"}, epoch.wait_p50_ms);
        column({"wait_p99_ms"}, epoch.wait_p99_ms);
        column({"startup_wait_ms"}, epoch.startup_wait_ms);
        for (const Stage stage : kStages) column({name_of(stage), "_wait_ms"}, epoch.wait_ms[stage]);
        column({"workers"}, epoch.workers);
        column({"prefetch"}, epoch.prefetch);
        column({"duplicates"}, epoch.duplicates);
        column({"sync_ms"}, epoch.sync_ms);
    }
};

template <>
struct Table<CostRow> {
    static constexpr std::string_view kName = "costs";
    static void visit(auto& row, auto&& column) {
        column({"epoch"}, row.epoch);
        column({"task"}, Named{row.task, Task::Process});
        column({"count"}, row.cost.count);
        column({"bytes"}, row.cost.bytes);
        column({"cpu_ns"}, row.cost.cpu);
        column({"asleep_ns"}, row.cost.asleep);
        column({"queued_ns"}, row.cost.queued);
    }
};

template <>
struct Table<StepRecord> {
    static constexpr std::string_view kName = "steps";
    static void visit(auto& step, auto&& column) {
        column({"step"}, step.step);
        column({"epoch"}, step.epoch);
        column({"start_s"}, step.start_s);
        column({"wait_ms"}, step.wait_ms);
        column({"compute_ms"}, step.compute_ms);
        column({"loss"}, step.loss);
        column({"paused"}, step.paused);
        column({"requested_s"}, step.requested_s);
        column({"latency_ms"}, step.latency_ms);
        column({"queue_depth"}, step.queue_depth);
        for (const Tier tier : kTiers) column({name_of(tier), "_picks"}, step.served[tier]);
        for (const Stage stage : kStages) column({name_of(stage), "_ms"}, step.work_ms[stage]);
        column({"held_by"}, Named{step.held_by, Stage::Transfer});
        column({"details_lost"}, step.details_lost);
        column({"yardstick_ns"}, step.calibration_ns);
        column({"sync_ms"}, step.sync_ms);
        column({"forward_ms"}, step.phases.forward_ms);
        column({"backward_ms"}, step.phases.backward_ms);
        column({"optimizer_ms"}, step.phases.optimizer_ms);
    }
};

template <>
struct Table<DetailRow> {
    static constexpr std::string_view kName = "step_details";
    static void visit(auto& row, auto&& column) {
        column({"step"}, row.step);
        column({"picks"}, Blob{row.picks});
        column({"spans"}, Blob{row.spans});
        column({"moves"}, Blob{row.moves});
    }
};

template <>
struct Table<OccupancyRecord> {
    static constexpr std::string_view kName = "occupancy";
    static void visit(auto& occupancy, auto&& column) {
        column({"time_s"}, occupancy.time_s);
        column({"step"}, occupancy.step);
        for (const Tier tier : kKeepingTiers) column({name_of(tier), "_bytes"}, occupancy.used_bytes[tier]);
        column({"process_bytes"}, occupancy.process_bytes);
        column({"device_bytes"}, occupancy.device_bytes);
        column({"device_use"}, occupancy.device_use);
        column({"pinned_bytes"}, occupancy.pinned_bytes);
    }
};

template <>
struct Table<SampleOrigin> {
    static constexpr std::string_view kName = "origins";
    static void visit(auto& row, auto&& column) {
        column({"sample"}, row.sample);
        column({"origin"}, row.origin);
    }
};

template <>
struct Table<ViewRecord> {
    static constexpr std::string_view kName = "views";
    static void visit(auto& view, auto&& column) {
        column({"step"}, view.step);
        column({"row"}, view.row);
        column({"sample"}, view.key.sample);
        column({"repeat"}, view.key.repeat);
        column({"epoch"}, view.key.epoch);
        column({"served"}, Named{view.served, Tier::Source});
        column({"origin"}, view.origin);
        column({"checksum"}, view.checksum);
        column({"format"}, view.format);
        column({"thumbnail"}, Blob{view.thumbnail});
        column({"facts"}, view.facts);
    }
};

template <>
struct Table<ChecksumRecord> {
    static constexpr std::string_view kName = "witnesses";
    static void visit(auto& followed, auto&& column) {
        column({"step"}, followed.step);
        column({"sample"}, followed.key.sample);
        column({"repeat"}, followed.key.repeat);
        column({"epoch"}, followed.key.epoch);
        column({"checksum"}, followed.checksum);
    }
};

// Without the evidence, which is large and read on its own.
template <>
struct Table<ViolationRow> {
    static constexpr std::string_view kName = "violations";
    static void visit(auto& row, auto&& column) {
        column({"guard"}, row.violation.guard);
        column({"context"}, row.violation.context);
        column({"step"}, row.violation.step);
        column({"epoch"}, row.violation.epoch);
        column({"time_s"}, row.violation.time_s);
        column({"message"}, row.violation.message);
        column({"sample"}, row.sample);
        column({"repeat"}, row.repeat);
        column({"origin"}, row.violation.origin);
        column({"field"}, row.violation.field);
        column({"element"}, row.violation.element);
        column({"thumbnail"}, Blob{row.violation.thumbnail});
        column({"evidence_cid"}, row.violation.evidence_cid);
    }
};

template <>
struct Table<Decision> {
    static constexpr std::string_view kName = "decisions";
    static void visit(auto& decision, auto&& column) {
        column({"step"}, decision.step);
        column({"topic"}, decision.topic);
        column({"choice"}, decision.choice);
        column({"reason"}, decision.reason);
    }
};

template <>
struct Table<SkippedSample> {
    static constexpr std::string_view kName = "skipped";
    static void visit(auto& skipped, auto&& column) {
        column({"sample"}, skipped.sample);
        column({"origin"}, skipped.origin);
        column({"reason"}, skipped.reason);
    }
};

template <class Record>
std::vector<std::string> column_names(const Database& database) {
    std::vector<std::string> names;
    Record record{};
    Table<Record>::visit(record, [&](ColumnName column, auto&&) {
        names.push_back(
            column_sql(database, Table<Record>::kName, fmt::format("{}{}", column.stem, column.suffix)));
    });
    return names;
}

// Also on reading, for a session of format 1. The user's own notes and settings stay as they are.
inline std::string safe_to_keep(ColumnName column, const std::string& text) {
    return column.stem == "notes" || column.stem == "pipeline" ? text : without_url_secrets(text);
}

// A record replaces any with the same primary key.
template <class Record>
class Inserter {
public:
    explicit Inserter(const Database& database) : statement_(database, sql(database)) {}

    void operator()(const Record& record) {
        std::forward_list<std::string> texts;
        Table<Record>::visit(record, [&]<class Value>(ColumnName column, const Value& value) {
            if constexpr (std::is_same_v<Value, std::string>) {
                statement_.bind(texts.emplace_front(safe_to_keep(column, value)));
            } else {
                statement_.bind(value);
            }
        });
        statement_.next_row();
    }

private:
    static std::string sql(const Database& database) {
        const auto names = column_names<Record>(database);
        return fmt::format("INSERT OR REPLACE INTO {} ({}) VALUES ({})", Table<Record>::kName,
                           fmt::join(names, ","), fmt::join(std::string(names.size(), '?'), ","));
    }

    Statement statement_;
};

template <class Record>
void insert(const Database& database, const Record& record) {
    Inserter<Record> inserter(database);
    inserter(record);
}

template <class Record>
void insert(const Database& database, const std::vector<Record>& records) {
    if (records.empty()) return;
    Inserter<Record> inserter(database);
    for (const Record& record : records) inserter(record);
}

template <class Record, class... Values>
std::vector<Record> select(const Database& database, std::string_view clause, const Values&... values) {
    Statement statement(database,
                        fmt::format("SELECT {} FROM {} {}", fmt::join(column_names<Record>(database), ","),
                                    Table<Record>::kName, clause));
    (statement.bind(values), ...);
    std::vector<Record> records;
    const CellCheck check{database, Table<Record>::kName};
    while (statement.next_row()) {
        Table<Record>::visit(records.emplace_back(), [&](ColumnName column, auto&& value) {
            statement.read(value);
            if constexpr (std::is_same_v<decltype(value), std::string&>) value = safe_to_keep(column, value);
            check(column, value);
        });
    }
    return records;
}

}  // namespace feedscope
