#include "feedscope/pages/timeline/timeline_focus.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "feedscope/analysis/script_terms.h"
#include "feedscope/base/units.h"
#include "feedscope/pages/timeline/timeline_text.h"
#include "feedscope/session/session_reader.h"

namespace feedscope {
namespace {

constexpr std::int64_t kFocusStepsAtOnce = 8192;

struct TimedStep {
    StepRecord record;
    double loop_free_at = 0;

    StepTimes times() const { return {record, loop_free_at}; }
};

// The step with this number, or else the last before it.
std::optional<TimedStep> find_step(const SessionReader& reader, const Timeline& timeline,
                                   std::int64_t number) {
    const Checkpoint& start = timeline.checkpoint_for(number);
    const std::int64_t end = std::min(number + 1, timeline.tracks.next_step());
    std::optional<TimedStep> found;
    for (const StepRecord& step : reader.steps(start.step, std::max<std::int64_t>(end - start.step, 0))) {
        if (step.step < end) found = {step, found ? found->times().ended : start.loop_free_at};
    }
    return found;
}

Cell none() {
    return {"–", Ink::Secondary};
}

Cell ms_cell(double seconds) {
    return {format_figure(seconds * 1000)};
}

// Makes the rows of one step's listing.
class SpanRows {
public:
    SpanRows(const Timeline& timeline, const TimedStep& step, const TimeRange& extent)
        : timeline_(timeline), step_(step.record), times_(step.times()), extent_(extent) {
        std::copy_if(kStages.begin(), kStages.end(), std::back_inserter(stages_),
                     [&](Stage stage) { return step_.work_ms[stage] > 0; });
    }

    std::vector<ListingColumn> columns() const {
        std::vector<ListingColumn> columns{{"Span", 120},        {"Lane", 92},          {"Start", 52, true},
                                           {"Length", 52, true}, {"Samples", 44, true}, {"Misses", 50, true}};
        for (const Stage stage : stages_) {
            std::string title(stage_name(stage, timeline_.plan.is_watched));
            if (!timeline_.plan.is_watched) title[0] = static_cast<char>(std::toupper(title[0]));
            columns.push_back({title, std::max(48, 16 + 6 * static_cast<int>(title.size())), true});
        }
        columns.push_back({stages_.size() < 4 ? "Request to end" : ""});
        return columns;
    }

    ListingRow of_span(const Span& span, const SpanRole& role, std::span<const PickTrace> picks) const {
        const TimeRange time{to_seconds(span.start), to_seconds(span.end)};
        const bool is_load = role.kind == SpanRole::Kind::Load;
        ListingRow row =
            begin(is_load ? "Resident load" : title_of(role),
                  is_load ? "Workers" : lane_title(timeline_.plan, timeline_.plan.lane_of(span.worker)), time,
                  span.rows);
        row.cells.push_back(role.misses ? Cell{format_count(*role.misses)} : none());
        Cell shares;
        const auto whole =
            static_cast<double>(std::max({span.end - span.start, span.work.sum(), Nanoseconds{1}}));
        double reached = time.from;
        for (const Stage stage : stages_) {
            const Nanoseconds work = span.work[stage];
            row.cells.push_back(work > 0 ? ms_cell(to_seconds(work)) : none());
            if (work == 0) continue;
            const double from = std::exchange(reached, reached + time.length() * work / whole);
            shares.bar.push_back(stretch({from, reached}, ink_of(stage)));
        }
        if (shares.bar.empty() || time.to - reached > time.length() / 100)
            shares.bar.push_back(stretch({reached, time.to}, Ink::Rule));
        shares.bar.back().label = kOrderNotRecorded;
        row.cells.push_back(std::move(shares));
        row.link = link_to_slowest(picks);
        return row;
    }

    ListingRow of_loop(const std::string& title, const TimeRange& time, Ink ink) const {
        ListingRow row =
            begin(title, lane_title(timeline_.plan, timeline_.plan.loop()), time, step_.served.sum());
        row.cells.insert(row.cells.end(), stages_.size() + 1, none());
        row.cells.push_back({.bar = {stretch(time, ink)}});
        return row;
    }

private:
    ListingRow begin(const std::string& title, const std::string& lane, const TimeRange& time,
                     std::int64_t picks) const {
        return {{{title},
                 {lane, Ink::Secondary},
                 ms_cell(time.from - times_.requested),
                 ms_cell(time.length()),
                 {format_count(picks)}}};
    }

    Stretch stretch(const TimeRange& time, Ink ink) const {
        const ChartAxis axis{extent_.from, std::max(extent_.to, extent_.from + 1e-9)};
        return {axis.share(time.from), axis.share(time.to), ink};
    }

    std::optional<Link> link_to_slowest(std::span<const PickTrace> picks) const {
        if (picks.empty()) return std::nullopt;
        const PickTrace& pick =
            *std::max_element(picks.begin(), picks.end(),
                              [](const auto& a, const auto& b) { return a.source_us() < b.source_us(); });
        const PickKey key{pick.sample, pick.repeat, static_cast<std::uint64_t>(step_.epoch),
                          timeline_.info.seed};
        return Link{Selection::of_pick(key, step_.step)};
    }

    const Timeline& timeline_;
    const StepRecord& step_;
    StepTimes times_;
    TimeRange extent_;
    std::vector<Stage> stages_;
};

// A resident load may have thousands of spans, and they come first.
Span sum_of_loads(std::span<const Span> loads) {
    Span sum{.start = loads.front().start};
    for (const Span& span : loads) {
        sum.start = std::min(sum.start, span.start);
        sum.end = std::max(sum.end, span.end);
        sum.work += span.work;
        if (span.worker != Span::kCopyStream && span.work[Stage::Read] != span.end - span.start)
            sum.rows += span.rows;
    }
    return sum;
}

std::string caption_of(const StepRecord& step, bool has_spans) {
    return fmt::format("ms from its request at {:.3f} s{}{}", step.requested_s,
                       step.paused ? " · prefetched during a pause" : "",
                       has_spans ? " · longest first; the last part to end is in bold"
                                 : " · its spans were lost, as the session's writer fell behind");
}

void focus_on_batch(TimelineFocus& focus, const SessionReader& reader, const Timeline& timeline,
                    const TimedStep& step, TimeRange& extent) {
    const std::int64_t number = step.record.step;
    const std::vector<Span> spans = reader.spans(number);
    const std::vector<PickTrace> picks = reader.picks(number);
    std::vector<SpanRole> roles = roles_of(spans, step.record, timeline.info);
    const std::vector<std::span<const PickTrace>> shares = picks_by_span(roles, picks);

    TimelineFocus::Batch batch{step.times(), Tracks(timeline.plan, grain_for(0), {number, step.loop_free_at}),
                               timeline.plan.lane_of(0)};
    std::size_t loads = 0;
    Nanoseconds latest = 0;
    for (std::size_t i = 0; i < spans.size(); ++i) {
        extent.from = std::min(extent.from, to_seconds(spans[i].start));
        if (roles[i].kind == SpanRole::Kind::Load) ++loads;
        if (!shares[i].empty() && !timeline.plan.is_watched) {
            roles[i].misses = std::count_if(shares[i].begin(), shares[i].end(), [](const PickTrace& pick) {
                return pick.served == Tier::Source;
            });
        }
        if (spans[i].worker == Span::kCopyStream || spans[i].end < latest) continue;
        latest = spans[i].end;
        batch.last_worker_lane = timeline.plan.lane_of(spans[i].worker);
    }
    batch.tracks.add(step.record, spans, roles);

    const SpanRows make(timeline, step, extent);
    focus.listing = {{"Spans of step " + format_count(number), caption_of(step.record, !spans.empty())},
                     "",
                     make.columns()};
    std::vector<ListingRow>& rows = focus.listing.rows;
    rows.push_back(make.of_loop("Wait", {batch.times.asked, batch.times.fed}, Ink::Wait));
    rows.push_back(make.of_loop("Compute", {batch.times.fed, batch.times.ended}, Ink::Compute));
    if (loads > 0) rows.push_back(make.of_span(sum_of_loads(std::span(spans).first(loads)), roles[0], {}));
    std::vector<std::size_t> order(spans.size() - loads);
    std::iota(order.begin(), order.end(), loads);
    std::stable_sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) {
        return spans[a].end - spans[a].start > spans[b].end - spans[b].start;
    });
    for (const std::size_t i : order) {
        rows.push_back(make.of_span(spans[i], roles[i], shares[i]));
        rows.back().strong = spans[i].worker != Span::kCopyStream && spans[i].end == latest;
    }
    if (timeline.plan.is_watched) drop_column(focus.listing, "Misses");
    focus.batch = std::move(batch);
}

LongestWaits longest_waits_in(const std::filesystem::path& session, const StepRange& steps,
                              const std::stop_token& stop) {
    LongestWaits waits;
    for (std::int64_t first = steps.first; first <= steps.last && !stop.stop_requested();
         first += kFocusStepsAtOnce) {
        for (const StepRecord& step :
             SessionReader(session).steps(first, std::min(kFocusStepsAtOnce, steps.last + 1 - first))) {
            if (steps.contains(step.step)) waits.offer(step);
        }
    }
    return waits;
}

}  // namespace

TimelineFocus read_focus(const std::filesystem::path& session, const Timeline& timeline,
                         const StepRange& steps, const std::stop_token& stop) {
    TimelineFocus focus{steps};
    std::optional<SessionReader> reader(std::in_place, session);
    const std::optional<TimedStep> first = find_step(*reader, timeline, steps.first);
    const std::optional<TimedStep> last = find_step(*reader, timeline, steps.last);
    if (!first || !last || first->record.step != steps.first) {
        focus.listing = {{"Spans of step " + format_count(steps.first)},
                         timeline.state.is_live()
                             ? "This step has not been recorded yet."
                             : "The run ended before this step did, so it has no spans."};
        return focus;
    }
    TimeRange& extent = focus.extent.emplace(TimeRange{first->times().requested, last->times().ended});
    focus.in_the_loop = {first->times().asked, extent.to};
    if (steps.first == steps.last) {
        focus_on_batch(focus, *reader, timeline, *first, extent);
        return focus;
    }
    reader.reset();
    focus.listing = waits_listing(
        longest_waits_in(session, {steps.first, last->record.step}, stop),
        fmt::format("of steps {} to {}", format_count(steps.first), format_count(steps.last)), timeline.info);
    return focus;
}

Listing waits_listing(const LongestWaits& waits, const std::string& scope, const RunInfo& info) {
    Listing listing{{"Longest waits " + scope, "ms · click one, or any span above, for its batch's spans"},
                    "Every step here was prefetched during a pause, so its wait says nothing.",
                    {{"Step", 118},
                     {"Epoch", 56, true},
                     {"At, s", 70, true},
                     {"Wait", 62, true},
                     {"Compute", 70, true},
                     {"Request to ready", 114, true},
                     {"Misses", 58, true},
                     {"Wait and compute"}}};
    double slowest = 1e-9;
    for (const StepRecord& step : waits.steps()) slowest = std::max(slowest, step.wait_ms + step.compute_ms);
    for (const StepRecord& step : waits.steps()) {
        const double fed = step.wait_ms / slowest;
        listing.rows.push_back(
            {{{"Step " + format_count(step.step)},
              {format_count(step.epoch), Ink::Secondary},
              {fmt::format("{:.3f}", step.start_s), Ink::Secondary},
              {format_figure(step.wait_ms)},
              {format_figure(step.compute_ms)},
              {format_figure(step.latency_ms)},
              {format_count(step.served[Tier::Source])},
              {.bar = {{0, fed, Ink::Wait}, {fed, fed + step.compute_ms / slowest, Ink::Compute}}}},
             Link{Selection::of_step(step.step)}});
    }
    if (!info.offers().tiers) drop_column(listing, "Misses");
    return listing;
}

}  // namespace feedscope
