#pragma once
#include "feedscope/session/tables.h"
#include "feedscope/trace/picture_records.h"

// As tables.h, for what is known of the source: its traffic and its pictures.
namespace feedscope {

struct EpochTraffic {
    std::int64_t epoch = 0;
    Traffic traffic;
};

void visit_traffic(auto& traffic, auto&& column) {
    column({"requests"}, traffic.requests);
    column({"retries"}, traffic.retries);
    column({"bytes"}, traffic.bytes);
    column({"awaiting_ns"}, traffic.awaiting);
    column({"receiving_ns"}, traffic.receiving);
    column({"quickest_ns"}, traffic.quickest);
    column({"slowest_ns"}, traffic.slowest);
    column({"busy_ns"}, traffic.busy);
    column({"most_in_flight"}, traffic.most_in_flight);
    column({"silences"}, traffic.silences);
    column({"silent_ns"}, traffic.silent);
    column({"silent_awaiting_ns"}, traffic.silent_awaiting);
    column({"silent_receiving_ns"}, traffic.silent_receiving);
}

template <>
struct Table<EpochTraffic> {
    static constexpr std::string_view kName = "epoch_traffic";
    static void visit(auto& row, auto&& column) {
        column({"epoch"}, row.epoch);
        visit_traffic(row.traffic, column);
    }
};

template <>
struct Table<StepTraffic> {
    static constexpr std::string_view kName = "step_traffic";
    static void visit(auto& row, auto&& column) {
        column({"step"}, row.step);
        visit_traffic(row.traffic, column);
    }
};

template <>
struct Table<PictureSize> {
    static constexpr std::string_view kName = "picture_sizes";
    static void visit(auto& size, auto&& column) {
        column({"sample"}, size.sample);
        column({"height"}, size.height);
        column({"width"}, size.width);
        column({"file_bytes"}, size.file_bytes);
    }
};

template <>
struct Table<PictureTiming> {
    static constexpr std::string_view kName = "picture_timings";
    static void visit(auto& timing, auto&& column) {
        column({"sample"}, timing.sample);
        column({"shrink"}, timing.shrink);
        column({"pixels"}, timing.pixels);
        column({"whole_ns"}, timing.whole);
        column({"crop_ns"}, timing.crop);
        column({"row_ns"}, timing.row);
    }
};

}  // namespace feedscope
