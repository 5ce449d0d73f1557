#pragma once
#include "feedscope/session/tables.h"
#include "feedscope/trace/loop_records.h"

// As tables.h, for what a user's own loop adds.
namespace feedscope {

// A TensorBlock as a session stores it.
struct StoredBlock {
    std::string cid;
    std::string metadata;  // JSON
    std::string npy;

    static StoredBlock of(const TensorBlock& block);
    // Throws Error unless it still matches its content id.
    TensorBlock verified() const;
};

struct KeptFieldRow {
    std::int64_t step = 0;
    std::string field;
    StoredBlock block;
};

struct ProblemSampleRow {
    std::int64_t problem = 0;  // its rowid
    SampleOrigin sample;
};

// A stack is stored as the id of its innermost frame, or 0.
struct ProblemRow {
    Problem problem;
    std::int64_t frame = 0;
};

template <>
struct Table<ProblemRow> {
    static constexpr std::string_view kName = "problems";
    static void visit(auto& row, auto&& column) {
        column({"kind"}, row.problem.kind);
        column({"level"}, Named{row.problem.level, Problem::Level::Warning});
        column({"title"}, row.problem.title);
        column({"detail"}, row.problem.detail);
        column({"advice"}, row.problem.advice);
        column({"step"}, row.problem.step);
        column({"worker"}, row.problem.worker);
        column({"frame"}, row.frame);
    }
};

template <>
struct Table<ProblemSampleRow> {
    static constexpr std::string_view kName = "problem_samples";
    static void visit(auto& row, auto&& column) {
        column({"problem"}, row.problem);
        column({"sample"}, row.sample.sample);
        column({"origin"}, row.sample.origin);
    }
};

template <>
struct Table<SampleIdentity> {
    static constexpr std::string_view kName = "identities";
    static void visit(auto& row, auto&& column) {
        column({"epoch"}, row.epoch);
        column({"sample"}, row.sample);
        column({"name"}, row.name);
        column({"content"}, row.content);
    }
};

template <>
struct Table<MetricRecord> {
    static constexpr std::string_view kName = "metrics";
    static void visit(auto& row, auto&& column) {
        column({"step"}, row.step);
        column({"name"}, row.name);
        column({"value"}, row.value);
    }
};

template <>
struct Table<PauseRecord> {
    static constexpr std::string_view kName = "pauses";
    static void visit(auto& row, auto&& column) {
        column({"step"}, row.step);
        column({"start_s"}, row.start_s);
        column({"seconds"}, row.seconds);
        column({"kind"}, row.kind);
    }
};

template <>
struct Table<TransformRecord> {
    static constexpr std::string_view kName = "transforms";
    static void visit(auto& row, auto&& column) {
        column({"epoch"}, row.epoch);
        column({"position"}, row.position);
        column({"name"}, row.name);
        column({"calls"}, row.calls);
        column({"ms"}, row.ms);
    }
};

template <>
struct Table<ProcessMemoryRecord> {
    static constexpr std::string_view kName = "process_memory";
    static void visit(auto& row, auto&& column) {
        column({"time_s"}, row.time_s);
        column({"epoch"}, row.epoch);
        column({"worker"}, row.worker);
        column({"pid"}, row.pid);
        column({"own_bytes"}, row.own_bytes);
        column({"share_bytes"}, row.share_bytes);
    }
};

template <>
struct Table<KeptRow> {
    static constexpr std::string_view kName = "kept_rows";
    static void visit(auto& row, auto&& column) {
        column({"step"}, row.step);
        column({"row"}, row.row);
        column({"sample"}, row.key.sample);
        column({"repeat"}, row.key.repeat);
        column({"epoch"}, row.key.epoch);
        column({"origin"}, row.origin);
        column({"in_order"}, row.in_order);
        column({"reason"}, row.reason);
        column({"oddness"}, row.oddness);
    }
};

template <>
struct Table<KeptFieldRow> {
    static constexpr std::string_view kName = "kept_fields";
    static void visit(auto& row, auto&& column) {
        column({"step"}, row.step);
        column({"field"}, row.field);
        column({"cid"}, row.block.cid);
        column({"metadata"}, row.block.metadata);
        column({"npy"}, Blob{row.block.npy});
    }
};

template <>
struct Table<Portrait> {
    static constexpr std::string_view kName = "portraits";
    static void visit(auto& row, auto&& column) {
        column({"step"}, row.view.step);
        column({"row"}, row.view.row);
        column({"stage"}, row.stage);
        column({"title"}, row.title);
        column({"sample"}, row.view.key.sample);
        column({"has_sample"}, row.has_sample);
        column({"epoch"}, row.view.key.epoch);
        column({"origin"}, row.view.origin);
        column({"format"}, row.view.format);
        column({"thumbnail"}, Blob{row.view.thumbnail});
        column({"facts"}, row.view.facts);
    }
};

template <>
struct Table<FieldValues> {
    static constexpr std::string_view kName = "field_values";
    static void visit(auto& row, auto&& column) {
        column({"epoch"}, row.epoch);
        column({"first_step"}, row.first_step);
        column({"last_step"}, row.last_step);
        column({"name"}, row.name);
        column({"dtype"}, row.dtype);
        column({"count"}, row.count);
        column({"is_sampled"}, row.is_sampled);
        column({"min_value"}, row.min);
        column({"max_value"}, row.max);
        column({"mean_value"}, row.mean);
        column({"std_value"}, row.std);
    }
};

template <>
struct Table<TokenCounts> {
    static constexpr std::string_view kName = "tokens";
    static void visit(auto& row, auto&& column) {
        column({"epoch"}, row.epoch);
        column({"rows"}, row.rows);
        column({"positions"}, row.positions);
        column({"padding"}, row.padding);
        column({"label_positions"}, row.label_positions);
        column({"targets"}, row.targets);
        column({"rows_without_targets"}, row.rows_without_targets);
    }
};

template <>
struct Table<ReplayRecord> {
    static constexpr std::string_view kName = "replays";
    static void visit(auto& row, auto&& column) {
        column({"step"}, row.step);
        column({"recipe"}, Blob{row.recipe});
    }
};

template <>
struct Table<GeneratorState> {
    static constexpr std::string_view kName = "generator_states";
    static void visit(auto& row, auto&& column) {
        column({"id"}, row.id);
        column({"state"}, Blob{row.state});
    }
};

}  // namespace feedscope
