#pragma once
#include <map>

#include "feedscope/session/tables.h"
#include "feedscope/trace/stack.h"

// As tables.h, for stacks. Each is stored as the id of its innermost frame, or 0.
namespace feedscope {

// Stores each frame of one session once.
class FrameStore {
public:
    // A file that was written after this Unix time may not be what ran.
    explicit FrameStore(double started_at) : started_at_(started_at) {}

    std::int64_t id_of(const Stack& stack, const Database& database);

private:
    std::uint32_t checksum_of_file(const std::string& file);

    double started_at_;
    std::map<std::pair<std::int64_t, Frame>, std::int64_t> ids_;
    std::map<std::string, std::uint32_t> checksums_;
};

Stack stored_stack(const Database& database, std::int64_t id);

struct StackSampleRow {
    std::int64_t step = 0;
    std::optional<std::int64_t> sample;
    std::int64_t frame = 0;
    bool asleep = false;
    double ms = 0;
};

struct StallRow {
    Stall stall;
    std::optional<std::int64_t> sample;
    std::string origin;
    std::int64_t frame = 0;
};

template <>
struct Table<FrameNode> {
    static constexpr std::string_view kName = "frames";
    static void visit(auto& row, auto&& column) {
        column({"id"}, row.id);
        column({"caller"}, row.caller);
        column({"file"}, row.frame.file);
        column({"function"}, row.frame.function);
        column({"line"}, row.frame.line);
        column({"is_own"}, row.frame.is_own);
        column({"file_checksum"}, row.file_checksum);
    }
};

template <>
struct Table<StackSampleRow> {
    static constexpr std::string_view kName = "stack_samples";
    static void visit(auto& row, auto&& column) {
        column({"step"}, row.step);
        column({"sample"}, row.sample);
        column({"frame"}, row.frame);
        column({"asleep"}, row.asleep);
        column({"ms"}, row.ms);
    }
};

template <>
struct Table<StallRow> {
    static constexpr std::string_view kName = "stall";
    static void visit(auto& row, auto&& column) {
        column({"step"}, row.stall.step);
        column({"start_s"}, row.stall.start_s);
        column({"usual_ms"}, row.stall.usual_ms);
        column({"is_of_loop"}, row.stall.is_of_loop);
        column({"worker"}, row.stall.worker);
        column({"sample"}, row.sample);
        column({"origin"}, row.origin);
        column({"frame"}, row.frame);
    }
};

}  // namespace feedscope
