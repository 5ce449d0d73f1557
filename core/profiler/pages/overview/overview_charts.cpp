#include "feedscope/pages/overview/overview_charts.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "feedscope/analysis/script_terms.h"
#include "feedscope/base/units.h"
#include "feedscope/chart/clipped_bars.h"
#include "feedscope/chart/no_steps.h"

namespace feedscope {
namespace {

using Style = Series::Style;
using Groups = std::span<const StepGroup>;

constexpr std::int64_t kMostSmallColumns = 80;
constexpr std::int64_t kMostEpochMarks = 40;
constexpr std::size_t kRecentSteps = 20;

// A live axis grows in jumps, so that the bars stand still in between.
std::int64_t live_extent(const RunInfo& info, std::int64_t done) {
    std::int64_t extent = 100;
    while (extent <= done) extent *= 2;
    if (!info.offers().schedule || info.steps_per_epoch <= 0) return extent;
    const std::int64_t epoch_end = round_up(std::max<std::int64_t>(done + 1, 100), info.steps_per_epoch);
    return std::max(done, std::min({extent, epoch_end, info.epochs * info.steps_per_epoch}));
}

std::int64_t group_width(std::int64_t extent, std::int64_t most_columns) {
    std::int64_t width = 1;
    while (width * most_columns < extent) width *= 2;
    return width;
}

// A click leads to the step that stands out in the group, or else to its slowest.
void add_column(Chart& chart, const StepGroup& group, const std::string& values,
                std::optional<std::int64_t> outstanding = {}) {
    const std::int64_t step = outstanding.value_or(group.timing ? group.timing->slowest_step : group.first);
    const std::string steps =
        group.first == group.last
            ? "Step " + format_count(group.first)
            : fmt::format("Steps {} to {}", format_count(group.first), format_count(group.last));
    chart.columns.push_back({static_cast<double>(group.first), static_cast<double>(group.last + 1),
                             steps + "\n" + values, Link{Selection::of_step(step)}});
}

double highest(const Series& series) {
    double high = 0;
    for (const auto& value : series.values) high = std::max(high, value.value_or(0));
    return high;
}

// One slow step, such as the first, must not flatten all the others. So a few outliers may run off the
// top, and the caption says how far they go.
void scale_past_outliers(Chart& chart, const Series& series, int intervals) {
    std::vector<double> values;
    for (const auto& value : series.values) {
        if (value) values.push_back(*value);
    }
    std::sort(values.begin(), values.end());
    const double peak = highest(series);
    const double usual = values.size() < 10 ? peak : values[(values.size() - 1) * 97 / 100];
    chart.y = value_axis(0, peak > 4 * usual ? 1.5 * usual : peak, intervals, 0.001);
    if (peak > chart.y.high) {
        chart.heading.caption += fmt::format(" · peak {} ms, off the scale", format_figure(peak));
    }
}

std::vector<Mark> epoch_marks(const RunInfo& info, std::span<const EpochRecord> epochs, bool live) {
    std::vector<Mark> marks;
    const std::int64_t stride = group_width(std::ssize(epochs), kMostEpochMarks);
    for (const EpochRecord& epoch : epochs) {
        if ((epoch.epoch - epochs.front().epoch) % stride == 0) {
            const bool growing = live && &epoch == &epochs.back() && epoch.steps != info.steps_per_epoch;
            marks.push_back({Mark::Kind::Epoch, static_cast<double>(epoch.first_step),
                             "Epoch " + format_count(epoch.epoch),
                             fmt::format("{} s{}", format_figure(epoch.seconds), growing ? " so far" : "")});
        }
    }
    std::ranges::sort(marks, {}, &Mark::x);
    return marks;
}

// Neighbours become one, which leads to the longest.
std::vector<Mark> pause_marks(std::span<const PauseRecord> pauses, std::int64_t width) {
    struct Cluster {
        const PauseRecord* longest = nullptr;
        std::int64_t count = 0;
        double seconds = 0;
    };
    std::map<std::int64_t, Cluster> clusters;
    for (const PauseRecord& pause : pauses) {
        Cluster& cluster = clusters.try_emplace(pause.step / width, Cluster{&pause}).first->second;
        cluster = {pause.seconds > cluster.longest->seconds ? &pause : cluster.longest, cluster.count + 1,
                   cluster.seconds + pause.seconds};
    }
    std::vector<Mark> marks;
    for (const auto& [column, cluster] : clusters) {
        const PauseRecord& pause = *cluster.longest;
        const std::int64_t step = std::max<std::int64_t>(pause.step, 0);
        const std::string all = cluster.count == 1 ? "Pause"
                                                   : fmt::format("{}, {} s in all\nThe longest",
                                                                 format_counted(cluster.count, "pause"),
                                                                 format_figure(cluster.seconds));
        marks.push_back({.kind = Mark::Kind::Pause,
                         .x = static_cast<double>(step + 1),
                         .detail = fmt::format("{}: {}, {} s at step {}", all, pause.kind,
                                               format_figure(pause.seconds), format_count(step)),
                         .link = Link{Selection::of_step(step), PageId::Timeline}});
    }
    return marks;
}

std::vector<Mark> violation_marks(std::span<const std::int64_t> steps, std::int64_t width) {
    struct Cluster {
        std::int64_t first = 0;
        std::int64_t last = 0;
        std::int64_t count = 0;
        std::int64_t number = 0;  // of its earliest violation
    };
    std::map<std::int64_t, Cluster> clusters;
    for (std::int64_t number = 0; const std::int64_t step : steps) {
        Cluster& cluster = clusters.try_emplace(step / width, Cluster{step, step, 0, number}).first->second;
        ++number;
        cluster = {std::min(cluster.first, step), std::max(cluster.last, step), cluster.count + 1,
                   cluster.number};
    }
    std::vector<Mark> marks;
    for (const auto& [column, cluster] : clusters) {
        const std::string where =
            cluster.first == cluster.last
                ? "at step " + format_count(cluster.first)
                : fmt::format("in steps {} to {}", format_count(cluster.first), format_count(cluster.last));
        marks.push_back({.kind = Mark::Kind::Violation,
                         .x = static_cast<double>(cluster.first) + 0.5,
                         .detail = format_counted(cluster.count, "violation") + " " + where,
                         .link = Link{{.steps = StepRange{steps[cluster.number], steps[cluster.number]},
                                       .violation = cluster.number},
                                      PageId::Guards}});
    }
    return marks;
}

std::string describe_bar(const StepGroup& group) {
    if (!group.timing) return "prefetched during a pause, so left out";
    std::string text = fmt::format("wait {} ms · compute {} ms", format_figure(group.timing->wait_ms),
                                   format_figure(group.timing->compute_ms));
    if (group.first != group.last) {
        text = fmt::format("the slowest is step {}\n{}", format_count(group.timing->slowest_step), text);
    }
    if (group.paused > 0) text += fmt::format("\n{} left out", format_counted(group.paused, "paused step"));
    if (group.details_lost > 0)
        text += "\nthe samples and spans of " + format_counted(group.details_lost, "step") + " were lost";
    return text;
}

void draw_transforms(Chart& chart, Groups groups, std::int64_t width) {
    if (width > 1) chart.heading.caption += ", the slowest of every " + format_count(width);
    chart.heading.legend = {{"compute", Ink::Compute}, {"wait", Ink::Wait}, {"violation", Ink::Violation}};
    Series total{Style::Bars, Ink::Wait};
    Series compute{Style::Bars, Ink::Compute};
    for (const StepGroup& group : groups) {
        add_column(chart, group, describe_bar(group));
        const auto& timing = group.timing;
        total.values.push_back(timing ? std::optional(timing->wait_ms + timing->compute_ms) : std::nullopt);
        compute.values.push_back(timing ? std::optional(timing->compute_ms) : std::nullopt);
    }
    scale_past_outliers(chart, total, 5);
    keep_share_in_view(compute, total, chart.y.high);

    const auto shade = [&](std::int64_t StepGroup::*count, const LegendEntry& entry) {
        Series backdrop{Style::Bars, entry.ink};
        for (const StepGroup& group : groups)
            backdrop.values.push_back(group.*count > 0 ? std::optional(chart.y.high) : std::nullopt);
        if (!backdrop.last()) return;
        chart.heading.legend.insert(chart.heading.legend.begin(), entry);
        chart.series.push_back(std::move(backdrop));
    };
    shade(&StepGroup::paused, {"paused", Ink::Selection});
    shade(&StepGroup::details_lost, {"details lost", Ink::Rule});
    chart.series.push_back(std::move(total));
    chart.series.push_back(std::move(compute));
}

std::string describe_values(const StepGroup& group, const std::string& name) {
    std::string bad = "NaN or Inf in " + format_counted(group.non_finite_losses, "step");
    if (!group.loss) return bad;
    if (group.first == group.last) return name + " " + format_wide_figure(group.loss->mean);
    return fmt::format("mean {} · from {} to {}{}", format_wide_figure(group.loss->mean),
                       format_wide_figure(group.loss->low), format_wide_figure(group.loss->high),
                       group.non_finite_losses > 0 ? "\n" + bad : "");
}

// Of the loss or a curve. The line runs on across steps that have no value. `recent` is for the caption.
void draw_values(Chart& chart, Groups groups, std::int64_t width, const std::string& name,
                 const std::string& recent) {
    Series range{Style::Range, Ink::Compute};
    Series mean{Style::Line, Ink::Text};
    std::int64_t non_finite = 0;
    for (const StepGroup& group : groups) {
        if (!group.loss && group.non_finite_losses == 0) continue;
        add_column(chart, group, describe_values(group, name), group.worst_loss_step);
        range.values.push_back(group.loss ? std::optional(group.loss->high) : std::nullopt);
        range.lows.push_back(group.loss ? group.loss->low : 0);
        mean.values.push_back(group.loss ? std::optional(group.loss->mean) : std::nullopt);
        non_finite += group.non_finite_losses;
        if (group.non_finite_losses > 0) {
            chart.marks.push_back({.kind = Mark::Kind::Violation,
                                   .x = static_cast<double>(group.first + group.last + 1) / 2,
                                   .detail = chart.columns.back().hover,
                                   .link = chart.columns.back().link});
        }
    }
    if (!mean.last()) {
        chart = {.heading = chart.heading, .why_empty = fmt::format("Every {} was NaN or Inf.", name)};
        return;
    }
    std::vector<std::string> notes;
    if (width > 1) notes.push_back("mean and range of every " + format_counted(width, "step"));
    if (!recent.empty()) notes.push_back(recent);
    if (non_finite > 0) notes.push_back("NaN or Inf in " + format_counted(non_finite, "step"));
    chart.heading.caption = fmt::to_string(fmt::join(notes, " · "));
    const double lowest = std::min(std::ranges::min(range.lows), 0.0);
    // A learning rate may be far below the usual finest step.
    const double spread = highest(range) - lowest;
    chart.y = value_axis(lowest, highest(range), 3, spread > 0 ? 1e-30 : 1e-6);
    if (width > 1) chart.series.push_back(std::move(range));
    chart.series.push_back(std::move(mean));
}

void draw_loss(Chart& chart, Groups groups, std::int64_t width, const StepGroup& recent,
               const RunInfo& info) {
    if (std::ranges::none_of(groups,
                             [](const StepGroup& group) { return group.worst_loss_step.has_value(); })) {
        chart = {
            .heading = chart.heading,
            .why_empty = !info.offers().model
                             ? "No loss was logged. Call feedscope.log(loss=loss) in the loop to see it here."
                             : fmt::format("The workload “{}” trains no model, so there is no loss.",
                                           workload_title(info))};
        return;
    }
    draw_values(chart, groups, width, "loss",
                recent.loss ? fmt::format("{} over the last {}", format_wide_figure(recent.loss->mean),
                                          format_counted(recent.last - recent.first + 1, "step"))
                            : "");
}

// With the axis of the strip of steps, and its lines without their labels.
Chart under(const Chart& steps, std::string title) {
    Chart chart{.heading = {std::move(title)}, .x = steps.x};
    for (const Mark& mark : steps.marks) {
        if (mark.kind == Mark::Kind::Epoch || mark.kind == Mark::Kind::Now)
            chart.marks.push_back({mark.kind, mark.x});
    }
    return chart;
}

void draw_latency(Chart& chart, Groups groups, std::int64_t width) {
    if (width > 1) chart.heading.caption += ", by " + format_counted(width, "step");
    Series p99{Style::Line, Ink::Compute};
    Series p50{Style::Line, Ink::Text};
    for (const StepGroup& group : groups) {
        const auto& timing = group.timing;
        p99.values.push_back(timing ? std::optional(timing->latency_p99_ms) : std::nullopt);
        p50.values.push_back(timing ? std::optional(timing->latency_p50_ms) : std::nullopt);
        if (!timing) {
            add_column(chart, group, "paused");
        } else if (width == 1) {
            add_column(chart, group, format_figure(timing->latency_p50_ms) + " ms");
        } else {
            add_column(chart, group,
                       fmt::format("p50 {} ms · p99 {} ms", format_figure(timing->latency_p50_ms),
                                   format_figure(timing->latency_p99_ms)),
                       timing->latest_step);
        }
    }
    scale_past_outliers(chart, p99, 3);
    // A single step has no percentiles.
    if (const auto last = p50.last()) p50.end_label = (width > 1 ? "p50 " : "last ") + format_figure(*last);
    if (const auto last = p99.last(); last && width > 1) {
        p99.end_label = "p99 " + format_figure(*last);
        chart.series.push_back(std::move(p99));
    }
    chart.series.push_back(std::move(p50));
}

void draw_queue(Chart& chart, Groups groups, std::int64_t width, std::int64_t limit) {
    if (width > 1) chart.heading.caption += ", mean of " + format_counted(width, "step");
    Series depth{Style::Area, Ink::Secondary};
    for (const StepGroup& group : groups) {
        const auto mean = group.timing ? std::optional(group.timing->mean_queue_depth) : std::nullopt;
        depth.values.push_back(mean);
        add_column(chart, group,
                   mean ? fmt::format("{:.3g} of {} ready", *mean, format_count(limit)) : "paused");
    }
    chart.limit = {static_cast<double>(limit), "limit " + format_count(limit)};
    const double top = std::max({chart.limit->at, std::ceil(highest(depth)), 1.0});
    const double middle = std::floor(top / 2);
    chart.y = {0, top, {{0, "0"}, {middle, format_count(middle)}, {top, format_count(top)}}};
    chart.series.push_back(std::move(depth));
}

}  // namespace

StepCharts step_charts(const RunInfo& info, const RunState& state, std::span<const EpochRecord> epochs,
                       std::span<const std::int64_t> violation_steps, std::span<const PauseRecord> pauses,
                       StepHistory& history, const std::optional<StepRange>& zoom) {
    StepCharts charts{{{"Steps", "ms per step"}},
                      {{"Loss"}},
                      {{"Prefetch latency", "ms"}},
                      {{"Queue depth", "batches ready"}}};
    auto& [steps, loss, latency, queue] = charts;
    if (history.end() == 0) {
        steps.why_empty = loss.why_empty = latency.why_empty = queue.why_empty = why_no_steps(info, state);
        return charts;
    }

    const bool live = state.is_live();
    std::int64_t extent = live ? live_extent(info, history.end()) : history.end();
    // The step at which a guard stopped the run never finished, but its mark needs a place.
    for (const std::int64_t step : violation_steps) extent = std::max(extent, step + 1);
    steps.x = step_axis(extent, 14);
    latency.x = queue.x = step_axis(extent, 5);

    steps.marks = epoch_marks(info, epochs, live);
    if (live && (!zoom || history.end() <= zoom->last)) {
        steps.marks.push_back(
            {Mark::Kind::Now, static_cast<double>(history.end()), state.paused ? "paused" : "now"});
    }
    loss = under(steps, loss.heading.title);
    if (zoom) extent = zoom->last + 1 - zoom->first;
    const std::int64_t width = group_width(extent, kMostColumns);
    for (Mark& mark : violation_marks(violation_steps, width)) steps.marks.push_back(std::move(mark));

    draw_transforms(steps, history.groups(width), width);
    if (!pauses.empty())
        steps.heading.legend.insert(steps.heading.legend.end() - 1, {"pause", Ink::Secondary});
    for (Mark& mark : pause_marks(pauses, group_width(extent, kMostSmallColumns))) {
        mark.x = std::min(mark.x, steps.x.high);
        steps.marks.push_back(std::move(mark));
    }
    draw_loss(loss, history.groups(width), width, zoom ? StepGroup() : history.latest(kRecentSteps), info);
    const std::int64_t small_width = group_width(extent, kMostSmallColumns);
    draw_latency(latency, history.groups(small_width), small_width);
    if (info.loads_inline()) {
        latency.heading.title = "Time to load";
        queue.why_empty = "With num_workers=0 no batch is made ahead.";
    } else {
        draw_queue(queue, history.groups(small_width), small_width, info.prefetch);
    }
    return charts;
}

Chart curve_chart(const Curve& curve, const Chart& steps) {
    const MetricRecord& latest = curve.latest();
    if (!steps.why_empty.empty()) return {{latest.name}, steps.why_empty};
    Chart chart = under(steps, latest.name);
    const std::vector<StepGroup> groups = curve.groups();
    // A value may be logged in a step that has yet to end, or never did.
    if (static_cast<double>(groups.back().last) >= chart.x.high)
        chart.x = step_axis(groups.back().last + 1, 14);
    draw_values(chart, groups, curve.width(), latest.name,
                fmt::format("{} at step {}", format_wide_figure(latest.value), format_count(latest.step)));
    return chart;
}

}  // namespace feedscope
