#pragma once
#include <string>

#include "feedscope/pages/timeline/timeline.h"

// The Timeline's words, its ruler and its chart of the whole run.
namespace feedscope {

inline constexpr const char* kOrderNotRecorded =
    "Colours are shares of the time: their order is not recorded.";

std::string format_duration(double seconds);  // "38.7 µs", "480 ms", "1.20 s"

std::string title_of(const SpanRole& role);  // "Part 3 of 4"
std::string lane_title(const LanePlan& plan, int lane);
// `pieces` are the lane's within `window`.
std::string lane_caption(const Timeline& timeline, int lane, const Lane& pieces, const TimeRange& window);
// The figures of the store's lane within `window`, with " · " between them.
std::string traffic_in_view(const Lane& pieces, const TimeRange& window);

// What to write on a piece that is no fold, from the longest to the shortest: the first that fits.
std::vector<std::string> labels_of(LanePlan::Kind lane, const Piece& piece, bool selected);
std::vector<std::string> wait_labels_of(const Piece& step);
// On a stretch of folds that hold this many pieces.
std::string fold_label(LanePlan::Kind lane, std::int64_t count);
std::string hover_of(const LanePlan& plan, int lane, const Piece& piece);
std::vector<std::string> labels_of(const PauseRecord& pause);
std::string hover_of(const PauseRecord& pause);

std::vector<LegendEntry> timeline_legend(const LanePlan& plan);
// Empty if there are steps to draw.
std::string why_no_timeline(const Timeline& timeline);
// Why the workers' lanes are bare after the last recorded batch; empty if they were indeed idle.
std::string why_unrecorded(const Timeline& timeline);

// Round times, with at most `intervals` between them in the window.
std::vector<Tick> ruler_ticks(const TimeRange& window, int intervals);

// Over time: the slowest step of each column as two series of bars, wait on compute; epochs, pauses and
// violations.
Chart whole_run_chart(const Timeline& timeline);

}  // namespace feedscope
