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

template <>
struct Table<Problem> {
    static constexpr std::string_view kName = "problems";
    static void visit(auto& row, auto&& column) {
        column({"kind"}, row.kind);
        column({"level"}, Named{row.level, Problem::Level::Warning});
        column({"title"}, row.title);
        column({"detail"}, row.detail);
        column({"advice"}, row.advice);
        column({"step"}, row.step);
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

}  // namespace feedscope
