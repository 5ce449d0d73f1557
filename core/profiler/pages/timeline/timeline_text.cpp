#include "feedscope/pages/timeline/timeline_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "feedscope/analysis/script_terms.h"
#include "feedscope/base/statistics.h"
#include "feedscope/base/units.h"
#include "feedscope/chart/clipped_bars.h"
#include "feedscope/chart/no_steps.h"
#include "feedscope/history/traffic_figures.h"

namespace feedscope {
namespace {

using Kind = LanePlan::Kind;

constexpr double kMostRunColumns = 500;
constexpr double kMostViolationMarks = 100;

std::string steps_of(const Piece& piece) {
    const auto [first, last] = piece.steps;
    return first == last ? "step " + format_count(first)
                         : fmt::format("steps {} to {}", format_count(first), format_count(last));
}

std::string lowered(std::string text) {
    text[0] = static_cast<char>(std::tolower(text[0]));
    return text;
}

std::string share_of(double seconds, double whole) {
    return fmt::format("{} ({:.0f}%)", format_duration(seconds), whole > 0 ? 100 * seconds / whole : 0);
}

std::string describe_work(const Piece& piece, bool is_watched) {
    const double whole = std::max(piece.busy, piece.work.sum());
    std::string text;
    for (const Stage stage : kStages) {
        if (piece.work[stage] > 0)
            text += fmt::format("{} {}\n", stage_name(stage, is_watched), share_of(piece.work[stage], whole));
    }
    // Less than this is what rounding to microseconds leaves.
    if (const double rest = whole - piece.work.sum(); rest > 5e-6 * piece.count && rest > whole / 100)
        text += fmt::format("in no stage{}: {}\n", is_watched ? "" : ", such as guards or waiting for a slot",
                            share_of(rest, whole));
    return text + kOrderNotRecorded;
}

std::string describe_span(const Piece& piece, bool is_watched) {
    const SpanRole& role = piece.role;
    const bool is_load = role.kind == SpanRole::Kind::Load;
    return fmt::format(
        "{}\n{} from {:.6f} s · {}{}\n{}",
        is_load ? "Resident load, ahead of the first batch"
                : fmt::format("Step {} · {}", format_count(piece.longest.step), lowered(title_of(role))),
        format_duration(piece.busy), piece.time.from, format_counted(role.rows, "sample"),
        role.misses ? fmt::format(", {} from the source", format_count(*role.misses)) : "",
        describe_work(piece, is_watched));
}

std::string describe_step(const Piece& piece) {
    const auto& [step, seconds, waited] = piece.longest;
    const std::string times =
        fmt::format("wait {} · compute {}", format_duration(waited), format_duration(seconds - waited));
    if (!piece.is_fold())
        return fmt::format("Step {}, from {:.6f} s\n{}", format_count(step), piece.time.from, times);
    return fmt::format("{}, {} to {}\nwait {} in all\nThe slowest is step {}\n{}",
                       format_counted(piece.count, "step"), format_count(piece.steps.first),
                       format_count(piece.steps.last), share_of(piece.waited, piece.busy), format_count(step),
                       times);
}

std::string describe_request(const Piece& piece) {
    const auto& [step, seconds, waited] = piece.longest;
    return fmt::format("{} {} · request to delivery {}\nready after {}, then {} in the queue",
                       piece.is_fold() ? fmt::format("{} of {}\nThe longest is step",
                                                     format_counted(piece.count, "request"), steps_of(piece))
                                       : "Step",
                       format_count(step), format_duration(seconds), format_duration(seconds - waited),
                       format_duration(waited));
}

std::string describe_queue(const Piece& piece) {
    const double level = piece.waited / piece.time.length();
    if (piece.is_fold())
        return fmt::format("{} batches ready on average\n{}", format_figure(level), steps_of(piece));
    return fmt::format("{:.0f} ready for {}\nStep {} is next", level, format_duration(piece.busy),
                       format_count(piece.longest.step));
}

std::string describe_fetches(const Fetches& fetches, std::string_view separator) {
    std::vector<std::string> parts{fmt::format("{} for {}",
                                               format_counted(std::llround(fetches.requests), "request"),
                                               format_bytes(std::llround(fetches.bytes)))};
    if (fetches.requests > 0)
        parts.push_back(fmt::format("first byte after {} on average",
                                    format_duration(fetches.awaiting / fetches.requests)));
    parts.push_back(fmt::format("up to {} in flight", fetches.most_in_flight));
    parts.push_back(format_retries(std::llround(fetches.retries)));
    return fmt::to_string(fmt::join(parts, separator));
}

std::string describe_traffic(const Piece& piece) {
    return fmt::format("Ended on the way to {}{}\n{}", steps_of(piece),
                       piece.steps.first == 0 ? ", with the set-up's" : "",
                       describe_fetches(piece.fetches, "\n"));
}

// Those too short to see are left out, which bounds their number.
void mark_pauses(Chart& chart, std::span<const PauseRecord> pauses) {
    for (const PauseRecord& pause : pauses) {
        if (pause.seconds < chart.x.high / kMostRunColumns || pause.start_s >= chart.x.high) continue;
        chart.marks.push_back({.kind = Mark::Kind::Pause,
                               .x = pause.start_s,
                               .label = pause.kind,
                               .detail = hover_of(pause),
                               .length = pause.seconds});
    }
}

void mark_violations(Chart& chart, const Lane& violations) {
    for (const Piece& piece : folded(violations, grain_for(chart.x.high / kMostViolationMarks))) {
        chart.marks.push_back(
            {.kind = Mark::Kind::Violation,
             .x = std::min(piece.time.from, chart.x.high),
             .detail = fmt::format("{} in {}", format_counted(piece.count, "violation"), steps_of(piece)),
             .link = Link{Selection::of_step(piece.steps.first)}});
    }
}

}  // namespace

std::string format_duration(double seconds) {
    if (seconds < 0.9995e-3) return fmt::format("{:.0f} µs", std::max(seconds, 0.0) * 1e6);
    return seconds < 0.9995 ? format_figure(seconds * 1000) + " ms" : format_figure(seconds) + " s";
}

std::string title_of(const SpanRole& role) {
    const std::string_view title = EnumArray<SpanRole::Kind, std::string_view, 5>{
        {"Part", "Headers", "Load", "Transfer", "Transform"}}[role.kind];
    if (role.of > 1) return fmt::format("{} {} of {}", title, role.number, role.of);
    return std::string(role.kind == SpanRole::Kind::Part ? "Whole batch" : title);
}

std::string lane_title(const LanePlan& plan, int lane) {
    const Kind kind = plan.kind_of(lane);
    if (kind == Kind::Worker && plan.loads_in_loop) return "Main process";
    if (kind == Kind::CopyStream && plan.is_watched) return "Pinning";
    if (kind == Kind::Worker) return fmt::format("Worker {}", lane - plan.request_rows);
    return EnumArray<Kind, const char*, 6>{
        {"Requests", "", "Copy stream", "Training loop", "Ready queue", "Remote store"}}[kind];
}

std::string lane_caption(const Timeline& timeline, int lane, const Lane& pieces, const TimeRange& window) {
    const RunInfo& info = timeline.info;
    const Kind kind = timeline.plan.kind_of(lane);
    if (timeline.plan.loads_in_loop && (kind == Kind::Requests || kind == Kind::Queue)) return "no prefetch";
    if (kind == Kind::Requests) return fmt::format("up to {} in flight", info.prefetch);
    if (kind == Kind::CopyStream) return info.is_watched() ? "pin_memory" : info.device;
    if (kind == Kind::Queue) return fmt::format("0 to {} batches", info.prefetch);
    if (kind == Kind::Store) return fmt::format("0 to {} in flight", timeline.most_in_flight);
    if (kind == Kind::Worker) {
        const TimeRange known{std::max(window.from, 0.0), std::min(window.to, timeline.tracks.complete().to)};
        return known.length() > 0 ? fmt::format("{:.0f}% busy", 100 * busy_share(pieces, known)) : "";
    }
    double busy = 0;
    double waited = 0;
    for (const Piece& piece : overlapping(pieces, window)) {
        const Piece seen = piece.cut_to(window);
        busy += seen.busy;
        waited += piece.is_fold()
                      ? seen.waited
                      : std::clamp(piece.time.from + piece.waited - seen.time.from, 0.0, seen.time.length());
    }
    return busy > 0 ? fmt::format("{:.0f}% waiting", 100 * waited / busy) : "";
}

std::string traffic_in_view(const Lane& pieces, const TimeRange& window) {
    Fetches sum;
    for (const Piece& piece : overlapping(pieces, window)) sum += piece.cut_to(window).fetches;
    return sum.most_in_flight == 0 && sum.retries == 0 ? "No requests in view"
                                                       : "In view: " + describe_fetches(sum, " · ");
}

std::vector<std::string> labels_of(Kind lane, const Piece& piece, bool selected) {
    const std::string step = format_count(piece.longest.step);
    if (lane == Kind::Loop) return {step + " · " + format_duration(piece.busy - piece.waited), step};
    if (lane == Kind::Requests) {
        if (!selected) return {step};
        return {fmt::format("Step {} · request to delivery {}", step, format_duration(piece.busy)),
                "Step " + step, step};
    }
    const SpanRole& role = piece.role;
    if (role.kind == SpanRole::Kind::Load) return {"resident load", "load"};
    const std::string title = lowered(title_of(role));
    const std::string brief = role.of > 1 ? title.substr(0, title.rfind(" of ")) : title;
    if (!selected) return {step + " · " + brief, step};
    const std::string misses =
        role.misses ? fmt::format(" · {} from the source", format_count(*role.misses)) : "";
    return {fmt::format("Step {} · {}{}", step, title, misses), title + misses, title, brief,
            role.of > 1 ? std::to_string(role.number) : step};
}

std::vector<std::string> wait_labels_of(const Piece& step) {
    return {"wait " + format_duration(step.waited), "wait"};
}

std::string fold_label(Kind lane, std::int64_t count) {
    return format_counted(count, lane == Kind::Loop ? "step" : "span");
}

std::string hover_of(const LanePlan& plan, int lane, const Piece& piece) {
    const Kind kind = plan.kind_of(lane);
    if (kind == Kind::Requests) return describe_request(piece);
    if (kind == Kind::Loop) return describe_step(piece);
    if (kind == Kind::Queue) return describe_queue(piece);
    if (kind == Kind::Store) return describe_traffic(piece);
    if (!piece.is_fold()) return describe_span(piece, plan.is_watched);
    return fmt::format("{} of {}\nThe longest took {}, for step {}\n{}", format_counted(piece.count, "span"),
                       steps_of(piece), format_duration(piece.longest.seconds),
                       format_count(piece.longest.step), describe_work(piece, plan.is_watched));
}

std::vector<std::string> labels_of(const PauseRecord& pause) {
    return {pause.kind + " · " + format_duration(pause.seconds), pause.kind};
}

std::string hover_of(const PauseRecord& pause) {
    return fmt::format("Pause: {}\n{} from {:.3f} s, at step {}\nIt counts in no step and no epoch.",
                       pause.kind, format_duration(pause.seconds), pause.start_s, format_count(pause.step));
}

std::vector<LegendEntry> timeline_legend(const LanePlan& plan) {
    std::vector<LegendEntry> legend;
    for (const Stage stage : kStages) {
        if ((stage == Stage::Transfer && !plan.has_copy_stream) ||
            (stage == Stage::Decode && plan.is_watched))
            continue;
        legend.push_back({std::string(stage_name(stage, plan.is_watched)), ink_of(stage)});
    }
    return legend;
}

std::string why_no_timeline(const Timeline& timeline) {
    return timeline.has_steps() ? "" : why_no_steps(timeline.info, timeline.state);
}

std::string why_unrecorded(const Timeline& timeline) {
    if (!timeline.is_caught_up() || timeline.state.status == RunStatus::Finished) return "";
    if (timeline.state.paused) return "Paused";
    return timeline.state.is_live() ? "Later batches appear once they are delivered"
                                    : "Undelivered batches are not recorded";
}

std::vector<Tick> ruler_ticks(const TimeRange& window, int intervals) {
    // A hair more, so that rounding cannot change the step while a round length is panned.
    const double step = round_step(window.length() / std::max(intervals, 1) * 1.001);
    const int decimals = std::max(0, static_cast<int>(std::ceil(-std::log10(step) - 0.01)));
    std::vector<Tick> ticks;
    for (auto i = static_cast<std::int64_t>(std::max(window.from, 0.0) / step); i * step <= window.to; ++i)
        ticks.push_back({i * step, fmt::format("{:.{}f} s", i * step, decimals)});
    return ticks;
}

Chart whole_run_chart(const Timeline& timeline) {
    Chart chart{{"Whole run"}, why_no_timeline(timeline)};
    if (!timeline.has_steps()) return chart;
    chart.x = time_axis(timeline.tracks.end(), 10);
    Series total{Series::Style::Bars, Ink::Wait};
    Series compute{Series::Style::Bars, Ink::Compute};
    std::vector<double> heights;
    for (const Piece& piece :
         folded(timeline.tracks.lane(timeline.plan.loop()), grain_for(chart.x.high / kMostRunColumns))) {
        const auto& [step, seconds, waited] = piece.longest;
        chart.columns.push_back(
            {piece.time.from, piece.time.to, describe_step(piece), Link{Selection::of_step(step)}});
        total.values.emplace_back(heights.emplace_back(seconds * 1000.0));
        compute.values.emplace_back((seconds - waited) * 1000.0);
    }
    chart.series = {std::move(total), std::move(compute)};
    // A rare stall runs off the top, where it still stands out, so as not to flatten all the rest.
    const double peak = percentile(heights, 100);
    const double top = std::min(peak, 2 * percentile(heights, 90));
    chart.y = value_axis(0, top, 5, 0.001);
    keep_share_in_view(chart.series[1], chart.series[0], chart.y.high);
    chart.heading.caption =
        fmt::format("slowest step\n0 to {}{} ms", chart.y.ticks.back().label, peak > chart.y.high ? "+" : "");
    chart.marks = timeline.epochs;
    mark_pauses(chart, timeline.pauses);
    mark_violations(chart, timeline.violations);
    return chart;
}

}  // namespace feedscope
