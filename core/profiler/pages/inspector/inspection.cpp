#include "feedscope/pages/inspector/inspection.h"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "feedscope/analysis/script_terms.h"
#include "feedscope/base/units.h"
#include "feedscope/chart/no_steps.h"
#include "feedscope/history/deliveries.h"
#include "feedscope/history/run_figures.h"
#include "feedscope/pages/overview/overview.h"

namespace feedscope {
namespace {

constexpr std::size_t kSlowestListed = 5;
constexpr std::int64_t kStepsAtOnce = 16384;
constexpr const char* kServedBy = "Served by";
constexpr const char* kPrefetch = "Prefetch";

struct Part {
    std::string_view name;
    Ink ink;
    double amount = 0;
};

std::string milliseconds(double ms) {
    return ms >= 10000 ? format_figure(ms / 1000) + " s" : format_figure(ms) + " ms";
}

// A stacked bar over a row for each part that is not empty.
InspectorSection breakdown(Heading heading, const std::vector<Part>& parts, std::string (*spell)(double)) {
    InspectorSection section{
        {.heading = std::move(heading), .columns = {{}, {"", 68, true}, {"", 66, true}}}};
    double total = 0;
    for (const Part& part : parts) total += part.amount;
    for (const Part& part : parts) {
        if (part.amount <= 0) continue;
        section.bar.push_back({.to = part.amount, .ink = part.ink});
        section.listing.rows.push_back({{{std::string(part.name), Ink::Secondary, part.ink},
                                         {spell(part.amount)},
                                         {format_percent(part.amount / total) + "%", Ink::Secondary}}});
    }
    section.bar = stacked(std::move(section.bar));
    return section;
}

InspectorSection loop_section(const StepRecord& step, const RunInfo& info) {
    const bool was_held_up = step.wait_ms > kNegligibleWait * (step.wait_ms + step.compute_ms);
    const std::string wait =
        was_held_up ? fmt::format("wait: {}", stage_name(step.held_by, !info.offers().own_stages)) : "wait";
    const double sync_ms = std::min(step.sync_ms, step.compute_ms);
    InspectorSection section = breakdown({"Training loop", milliseconds(step.wait_ms + step.compute_ms)},
                                         {{wait, Ink::Wait, step.wait_ms},
                                          {"compute", Ink::Compute, step.compute_ms - sync_ms},
                                          {"collectives", Ink::Accent, sync_ms}},
                                         milliseconds);
    if (sync_ms > 0) section.text = "Time in collectives is mostly waiting for other ranks.";
    return section;
}

// It has no rows if there was none.
InspectorSection pauses_section(const SessionReader& session, const StepRange& steps) {
    std::map<std::string, double> seconds;
    for (const PauseRecord& pause : session.pauses()) {
        if (steps.contains(pause.step)) seconds[pause.kind] += pause.seconds;
    }
    std::vector<ListingRow> rows;
    rows.reserve(seconds.size());
    for (const auto& [kind, sum] : seconds) rows.push_back(fact(kind, {milliseconds(sum * 1000)}));
    InspectorSection section = facts_section("Pauses", std::move(rows));
    section.listing.heading.caption = "counted in no step";
    return section;
}

// Adds the pauses after the first section, and takes out what a DataLoader does not have.
void suit_to_script(std::vector<InspectorSection>& sections, const SessionReader& session,
                    const RunInfo& info, const StepRange& steps) {
    if (!info.offers().script_figures) return;
    if (InspectorSection pauses = pauses_section(session, steps); !pauses.listing.rows.empty())
        sections.insert(sections.begin() + 1, std::move(pauses));
    std::erase_if(sections, [&](const InspectorSection& section) {
        const std::string& title = section.listing.heading.title;
        return (title == kServedBy && !info.offers().tiers) || (title == kPrefetch && info.loads_inline());
    });
}

InspectorSection served_section(const StepRecord& step, const RunInfo& info) {
    std::vector<Part> parts;
    parts.reserve(kTiers.size());
    for (const Tier tier : kTiers) {
        const bool is_emulated = tier == Tier::Vram && info.device == "emulated";
        parts.push_back({is_emulated ? "VRAM, emulated" : title_of(tier), ink_of(tier),
                         static_cast<double>(step.served[tier])});
    }
    return breakdown({kServedBy, format_counted(step.served.sum(), "sample")}, parts, format_count);
}

InspectorSection work_section(const StepRecord& step, std::string title, const RunInfo& info) {
    std::vector<Part> parts;
    parts.reserve(kStages.size());
    for (const Stage stage : kStages)
        parts.push_back({stage_name(stage, !info.offers().own_stages), ink_of(stage), step.work_ms[stage]});
    InspectorSection section =
        breakdown({std::move(title),
                   milliseconds(step.work_ms.sum()) + (info.offers().own_stages ? ", all threads" : "")},
                  parts, milliseconds);
    if (!info.offers().own_stages)
        section.text = "Reading and decoding are both in __getitem__, and are not known apart.";
    return section;
}

// The moment at which the loop had the batch in hand.
double delivered_s(const StepRecord& step) {
    return std::max(step.start_s + step.wait_ms / 1000, step.requested_s + step.latency_ms / 1000);
}

InspectorSection journey_section(const StepRecord& step, const std::vector<Span>& spans) {
    const double whole = (delivered_s(step) - step.requested_s) * 1000;
    double begun = step.latency_ms;
    double worked = 0;
    for (const Span& span : spans) {
        if (span.worker == Span::kCopyStream) continue;
        begun = std::min(begun, std::max(to_ms(span.start) - step.requested_s * 1000, 0.0));
        worked = std::max(worked, to_ms(span.end) - step.requested_s * 1000);
    }
    const bool is_copied = std::any_of(spans.begin(), spans.end(),
                                       [](const Span& span) { return span.worker == Span::kCopyStream; });
    worked = is_copied ? std::clamp(worked, begun, step.latency_ms) : step.latency_ms;
    return breakdown({"Request to delivery", milliseconds(whole)},
                     {{"queued", Ink::Compute, begun},
                      {"in the workers", Ink::Text, worked - begun},
                      {"to the device", Ink::Transfer, step.latency_ms - worked},
                      {"ready", Ink::Rule, whole - step.latency_ms}},
                     milliseconds);
}

InspectorSection prefetch_section(const StepRecord& step, const RunInfo& info) {
    return facts_section(
        kPrefetch, {fact("Request to ready", {milliseconds(step.latency_ms)}),
                    fact("Ready when asked", {fmt::format("{} of {} {}", step.queue_depth, info.prefetch,
                                                          info.prefetch == 1 ? "batch" : "batches")})});
}

InspectorSection missed_section(std::vector<Delivery> rows, const RunInfo& info) {
    InspectorSection section{{.heading = {info.offers().tiers ? "Missed samples" : "Slowest samples"},
                              .columns = {{}, {"", 80, true}}}};
    if (rows.empty()) section.text = "This step's samples were not recorded.";
    std::erase_if(rows, [](const Delivery& row) { return row.pick.served != Tier::Source; });
    if (rows.empty()) {
        if (section.text.empty()) section.text = "None: the tiers had them all.";
        return section;
    }
    std::stable_sort(rows.begin(), rows.end(), [](const Delivery& a, const Delivery& b) {
        return a.pick.source_us() > b.pick.source_us();
    });
    const std::size_t listed = std::min(rows.size(), kSlowestListed);
    section.listing.heading.caption = fmt::format("{} of {} · {}", listed, rows.size(),
                                                  info.offers().own_stages ? "read + decode" : "__getitem__");
    for (const Delivery& row : std::span(rows).first(listed)) {
        section.listing.rows.push_back(
            {{{row.key.to_string(), Ink::Accent},
              {.text = milliseconds(static_cast<double>(row.pick.source_us()) / 1000),
               .note = std::string(!info.offers().tiers ? "" : title_of(row.pick.miss))}},
             Link{Selection::of_pick(row.key, row.step)},
             row.key.sample});
    }
    return section;
}

std::string story_of(const StepRecord& step, const RunInfo& info) {
    if (step.paused) return "This batch was prefetched during a pause, so the statistics leave it out.";
    // A DataLoader's other workers may be ready with later batches while this one is awaited.
    if (step.queue_depth > 0 && (!info.is_watched() || step.wait_ms < 1))
        return "The batch was ready when the loop asked for it.";
    const Stage longest = *std::max_element(
        kStages.begin(), kStages.end(), [&](Stage a, Stage b) { return step.work_ms[a] < step.work_ms[b]; });
    std::string waited = fmt::format("The loop waited {} for {} batch.", milliseconds(step.wait_ms),
                                     step.step == 0 ? "the run's first" : "this");
    if (step.work_ms.sum() <= 0) return waited;
    if (!info.offers().own_stages) {
        return fmt::format("{} {:.0f}% of the work on it was in {}.", waited,
                           100 * step.work_ms[longest] / step.work_ms.sum(), stage_name(longest, true));
    }
    return fmt::format("{} {} of {} came from the source, and {} was {:.0f}% of the work.", waited,
                       format_count(static_cast<double>(step.served[Tier::Source])),
                       format_counted(step.served.sum(), "sample"), name_of(longest),
                       100 * step.work_ms[longest] / step.work_ms.sum());
}

Cell count_if_known(std::int64_t count) {
    return count > 0 ? Cell{format_count(count)} : Cell{"not known", Ink::Secondary};
}

void add(StepRecord& total, const StepRecord& step) {
    total.wait_ms += step.wait_ms;
    total.compute_ms += step.compute_ms;
    total.sync_ms += step.sync_ms;
    for (const Tier tier : kTiers) total.served[tier] += step.served[tier];
    for (const Stage stage : kStages) total.work_ms[stage] += step.work_ms[stage];
}

InspectorSection longest_waits_section(const std::vector<StepRecord>& steps) {
    InspectorSection section = facts_section("Longest waits", {});
    for (const StepRecord& step : steps) {
        section.listing.rows.push_back(
            {{{"step " + format_count(static_cast<double>(step.step)), Ink::Accent},
              {milliseconds(step.wait_ms)}},
             Link{Selection::of_step(step.step)}});
    }
    return section;
}

}  // namespace

InspectorSection facts_section(std::string title, std::vector<ListingRow> facts) {
    const bool has_long_names = std::any_of(
        facts.begin(), facts.end(), [](const ListingRow& row) { return row.cells[0].text.size() > 9; });
    return {{.heading = {std::move(title)},
             .columns = {{"", has_long_names ? 132 : 80}, {.is_number = true}},
             .rows = std::move(facts)}};
}

ListingRow fact(std::string name, Cell value, std::optional<Link> link) {
    if (link) value.ink = Ink::Accent;
    return {{{std::move(name), Ink::Secondary}, std::move(value)}, std::move(link)};
}

Inspection inspect_run(const SessionReader& session) {
    const RunInfo info = session.info();
    Inspection inspection{
        info.name,
        fmt::format("Started {:%Y-%m-%d %H:%M} on {}",
                    fmt::localtime(static_cast<std::time_t>(info.started_at)), info.host),
        "Click a bar, a span, a view or a row to inspect it. Drag along a chart to select a range of steps."};
    if (!info.notes.empty()) inspection.sections.push_back({.listing = {{"Notes"}}, .text = info.notes});
    InspectorSection data = facts_section(
        "Data", {fact("Kind", {info.data_kind()}), fact("Samples", count_if_known(info.samples))});
    if (!info.source_path.empty()) data.listing.rows.push_back(fact("Path", {info.source_path}));
    for (const Decision& decision : session.decisions()) {
        if (decision.topic == Decision::kData) data.text += (data.text.empty() ? "" : "\n") + decision.reason;
    }
    inspection.sections.push_back(std::move(data));
    const std::int64_t workers = workers_now(info, session.epochs());
    std::vector run{info.offers().script_figures ? fact("Script", {script_name(info)})
                                                 : fact("Workload", {workload_title(info)}),
                    fact("Device", {info.device}), fact("Batch size", count_if_known(info.batch_size)),
                    fact("Steps per epoch", count_if_known(info.steps_per_epoch)),
                    fact("Workers", {fmt::to_string(workers)})};
    if (workers < info.worker_count())
        run.push_back(fact("At the peak", {format_counted(info.worker_count(), "worker")}));
    if (info.offers().replay) run.push_back(fact("Seed", {fmt::to_string(info.seed)}));
    inspection.sections.push_back(facts_section("Run", std::move(run)));
    return inspection;
}

Inspection inspect_step(const SessionReader& session, std::int64_t number, PageId page) {
    Inspection inspection{"Step " + format_count(static_cast<double>(number))};
    const RunInfo info = session.info();
    const std::optional<StepRecord> step = session.step(number);
    if (!step) {
        inspection.sentence = !info.recorded              ? why_no_steps(info, {})
                              : session.state().is_live() ? "This step is still to come."
                                                          : "The run ended before it finished this step.";
        return inspection;
    }
    inspection.subtitle = fmt::format("Epoch {} · at {:.3f} s", step->epoch, step->start_s);
    if (step->loss) inspection.subtitle += " · loss " + format_wide_figure(*step->loss);
    inspection.sentence = story_of(*step, info);
    const std::vector<Span> spans = session.spans(number);
    const bool follows_spans = page == PageId::Timeline && !spans.empty();
    inspection.sections = {follows_spans ? journey_section(*step, spans) : loop_section(*step, info),
                           missed_section(deliveries_at(session, number), info), served_section(*step, info),
                           work_section(*step, "Work for this batch", info), prefetch_section(*step, info)};
    // The journey ends at the delivery, and so leaves out the collectives.
    if (follows_spans && step->sync_ms > 0)
        inspection.sections.insert(inspection.sections.begin() + 1, loop_section(*step, info));
    suit_to_script(inspection.sections, session, info, {number, number});
    const Selection selection = Selection::of_step(number);
    if (page != PageId::Timeline)
        inspection.commands.push_back({"Show in Timeline", {selection, PageId::Timeline}});
    if (page != PageId::Views) inspection.commands.push_back({"Show batch", {selection, PageId::Views}});
    return inspection;
}

Inspection inspect_steps(const std::filesystem::path& session, StepRange range, const std::stop_token& stop) {
    StepRecord total;
    std::int64_t counted = 0;
    std::int64_t paused = 0;
    std::vector<StepRecord> longest;
    for (std::int64_t next = range.first; next <= range.last && !stop.stop_requested();) {
        const std::vector<StepRecord> steps =
            SessionReader(session).steps(next, std::min(kStepsAtOnce, range.last - next + 1));
        if (steps.empty()) break;
        next = steps.back().step + 1;
        for (const StepRecord& step : steps) {
            ++(step.paused ? paused : counted);
            if (step.paused) continue;
            add(total, step);
            longest.insert(
                std::find_if(longest.begin(), longest.end(),
                             [&](const StepRecord& other) { return other.wait_ms < step.wait_ms; }),
                step);
            longest.resize(std::min(longest.size(), kSlowestListed));
        }
    }
    Inspection inspection{fmt::format("Steps {} to {}", format_count(static_cast<double>(range.first)),
                                      format_count(static_cast<double>(range.last))),
                          format_counted(counted, "step")};
    if (paused > 0) inspection.subtitle += ", without " + format_counted(paused, "paused one");
    if (counted == 0) return inspection;
    const SessionReader reader(session);
    const RunInfo info = reader.info();
    inspection.sections = {loop_section(total, info), longest_waits_section(longest),
                           served_section(total, info), work_section(total, "Work for them", info)};
    suit_to_script(inspection.sections, reader, info, range);
    inspection.commands = {{"Show in Timeline", {{range}, PageId::Timeline}},
                           {"Show latency", {{range}, PageId::Latency}}};
    return inspection;
}

}  // namespace feedscope
