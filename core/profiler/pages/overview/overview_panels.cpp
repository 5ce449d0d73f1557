#include "feedscope/pages/overview/overview_panels.h"

#include <fmt/format.h>

#include <algorithm>

#include "feedscope/analysis/script_terms.h"
#include "feedscope/analysis/stalls.h"
#include "feedscope/analysis/summary.h"
#include "feedscope/base/text.h"
#include "feedscope/base/units.h"
#include "feedscope/history/run_figures.h"

namespace feedscope {
namespace {

constexpr std::size_t kMostWarnings = 3;

bool stopped_by_guard(const RunFacts& run) {
    return run.state.status == RunStatus::Stopped && run.violations > 0 &&
           run.state.message != kStoppedByUser;
}
bool ended_badly(const RunFacts& run) {
    return run.state.status == RunStatus::Failed || run.state.status == RunStatus::Interrupted ||
           stopped_by_guard(run);
}

// "1.20 of 2.00 GiB", or "812 MiB of 2.00 GiB".
std::string part_of(std::int64_t bytes, std::int64_t whole_bytes) {
    std::string part = format_bytes(bytes);
    const std::string whole = format_bytes(whole_bytes);
    const std::string unit = whole.substr(whole.find(' '));
    if (bytes == 0 || part.ends_with(unit)) part.erase(part.find(' '));
    return part + " of " + whole;
}

std::string ordinal(std::int64_t number) {
    const std::int64_t digit = number % 100 / 10 == 1 ? 0 : number % 10;
    return fmt::format("{}{}", number, digit == 1 ? "st" : digit == 2 ? "nd" : digit == 3 ? "rd" : "th");
}

// Of the verdict's epoch. `of_run` is the same figure of run_figures(), if it has one.
template <class Value>
Figure figure(const RunFacts& run, std::string title, std::string meaning, const std::string& unit,
              Value value_of, const std::string& of_run = {}) {
    Figure figure{std::move(title), std::move(meaning), "", "—"};
    const EpochRecord* const epoch = judged_epoch(run.epochs);
    if (epoch == nullptr) return figure;
    figure.scope = fmt::format("epoch {}", epoch->epoch);
    figure.value = value_of(*epoch);
    figure.unit = unit;
    if (epoch != run.epochs.data() && (epoch - 1)->picks_per_s > 0)
        figure.was = "was " + value_of(*(epoch - 1)) + (unit == "samples/s" ? "" : " " + unit);
    if (!of_run.ends_with(figure.scope)) figure.of_run = of_run;
    return figure;
}

Figure memory_figure(const MemoryFigures& memory) {
    Figure figure{"Memory",
                  "Of the training process and its workers together; a page that they share counts once.",
                  "all processes", "—"};
    if (memory.total_bytes == 0) return figure;
    const std::string total = format_bytes(memory.total_bytes);
    figure.value = total.substr(0, total.find(' '));
    figure.unit = total.substr(total.find(' ') + 1);
    figure.meaning += " Its peak was " + format_bytes(memory.peak_total_bytes) + ".";
    return figure;
}

Gauge gauge_of(const RunFacts& run, Tier tier) {
    Gauge gauge{tier};
    const std::int64_t budget = run.info.budget_bytes[tier];
    if (tier == Tier::Source) {
        gauge.usage = "no tier had them";
    } else if (budget > 0) {
        const std::int64_t used = run.occupancy ? run.occupancy->used_bytes[tier] : 0;
        gauge.usage = part_of(used, budget);
    } else {
        gauge.usage = tier == Tier::Vram && run.info.device == "cpu" ? "no CUDA device" : "off";
    }
    if (tier == Tier::Vram && run.info.device == "emulated") gauge.usage += " · emulated";
    const std::int64_t downloads = tier == Tier::Disk ? run.info.download_bytes : 0;
    if (downloads > 0 && budget == 0) gauge.usage = "downloads only";
    gauge.hover = fmt::format("{}: {}", title_of(tier), gauge.usage);
    if (downloads > 0)
        gauge.hover += fmt::format("\n{} set aside for downloads, whose samples count as Source",
                                   format_bytes(downloads));

    const EpochRecord* const judged = judged_epoch(run.epochs);
    if (judged == nullptr || judged->picks() == 0) return gauge;
    const EpochRecord& epoch = *judged;
    if (budget == 0 && tier != Tier::Source && epoch.served[tier] == 0) return gauge;
    const auto served = static_cast<double>(epoch.served[tier]);
    gauge.fill = served / static_cast<double>(epoch.picks());
    gauge.served = format_percent(*gauge.fill) + "%";
    gauge.hover += fmt::format("\nServed {} of {} in epoch {}", format_count(served),
                               format_counted(epoch.picks(), "sample"), epoch.epoch);
    if (budget > 0) gauge.hover += "\n" + format_counted(epoch.evictions[tier], "eviction");
    return gauge;
}

// At the pace of this epoch and the one before, so that a new epoch's first steps do not decide it.
std::string time_left(const RunFacts& run, std::int64_t steps_left) {
    double seconds = 0;
    double steps = 0;
    for (const EpochRecord& epoch : std::span(run.epochs).last(std::min<std::size_t>(run.epochs.size(), 2))) {
        seconds += epoch.seconds;
        steps += static_cast<double>(epoch.steps);
    }
    if (!run.state.is_live() || steps < 2) return "";
    return format_clock(seconds / steps * static_cast<double>(steps_left)) + " left";
}

std::string state_name(const RunFacts& run) {
    if (run.is_stalled()) return "Stalled";
    switch (run.state.status) {
        case RunStatus::Running:
            return !run.state.is_live() ? "Snapshot" : run.state.paused ? "Paused" : "Running";
        case RunStatus::Finished: return "Finished";
        case RunStatus::Stopped: return stopped_by_guard(run) ? "Stopped by a guard" : "Stopped";
        case RunStatus::Failed: return "Failed";
        case RunStatus::Interrupted: return "Interrupted";
    }
    return "";
}

std::string setup_of(const RunFacts& run) {
    const RunInfo& info = run.info;
    std::string loop = info.workload == "none" ? "Loader only" : workload_title(info);
    if (info.offers().script_figures) loop = script_name(info);
    const std::string rank =
        info.offers().script_figures && info.world_size > 1 ? fmt::format(" · rank {}", info.rank) : "";
    return fmt::format("{} on {} · {}{}", loop, info.device, workers_text(info, run.epochs), rank);
}

// Nothing says how many epochs a script will take.
Progress open_ended_progress(const RunFacts& run, std::int64_t done) {
    Progress progress{.steps = format_counted(done, "step")};
    if (run.epochs.empty()) return progress;
    const EpochRecord& epoch = *std::ranges::max_element(run.epochs, {}, &EpochRecord::first_step);
    progress.epoch = fmt::format("Epoch {}", epoch.epoch);
    // Our own loader may have resumed in the middle of it.
    if (run.info.is_watched() && run.state.is_live() && epoch.steps <= run.info.steps_per_epoch)
        progress.epoch += fmt::format(", batch {} of {}", format_count(epoch.steps),
                                      format_count(run.info.steps_per_epoch));
    return progress;
}

// A kept batch is what there is to see of its violation.
void lead_to_kept_batches(Listing& listing, const std::vector<std::int64_t>& kept_steps) {
    if (kept_steps.empty()) return;
    listing.columns.push_back({"", 96, true});
    for (ListingRow& row : listing.rows) {
        if (!row.link || row.cells[0].text != name_of(Guard::Finite) ||
            !std::ranges::binary_search(kept_steps, row.link->selection.step().value_or(-1)))
            continue;
        row.link->page = PageId::Views;
        row.cells.push_back({"Open batch", Ink::Accent});
    }
}

std::string memory_of(const RunFacts& run) {
    std::string device = "GPU memory not available";
    if (run.info.device == "cpu") {
        // A script may have chosen the CPU on a machine that has a GPU.
        device = run.info.offers().script_figures ? "no GPU in use" : "no CUDA device";
    } else if (run.info.device == "emulated") {
        device = "emulated GPU";
    } else if (run.occupancy && run.occupancy->device_bytes) {
        device = "GPU memory " + part_of(*run.occupancy->device_bytes, run.info.device_memory_bytes);
    }
    if (const std::int64_t total = run.loop.memory.total_bytes; total > 0 && run.info.offers().worker_memory)
        return fmt::format("All processes {} · {}", format_bytes(total), device);
    if (!run.occupancy) return device;
    return fmt::format("Process {} · {}", format_bytes(run.occupancy->process_bytes), device);
}

}  // namespace

std::array<Figure, 4> figures_of(const RunFacts& run) {
    const RunFigures all = run_figures(run.epochs);
    const std::string scope = " in " + all.scope();
    std::array figures{
        figure(
            run, "Throughput", "Samples delivered to the training loop each second.", "samples/s",
            [](const EpochRecord& epoch) { return format_figure(epoch.picks_per_s); },
            format_figure(all.pace.picks_per_s) + scope),
        figure(
            run, "Waiting", "The part of the training loop's time spent waiting for a batch.", "%",
            [](const EpochRecord& epoch) { return format_percent(epoch.wait_share); },
            format_percent(all.pace.wait_share) + "%" + scope),
        figure(run, "p99 wait", "99 steps in 100 waited no longer than this for their batch.", "ms",
               [](const EpochRecord& epoch) { return format_figure(epoch.wait_p99_ms); }),
        figure(
            run, "Hit rate", "The share of samples that a tier served, sparing a read from the source.", "%",
            [](const EpochRecord& epoch) { return format_percent(hit_rate(epoch)); },
            format_percent(all.hit_rate()) + "%" + scope)};
    if (!run.info.offers().tiers) {
        figures[3] = memory_figure(run.loop.memory);
    } else if (run.info.budget_bytes.sum() == 0 && (run.epochs.empty() || hit_rate(run.epochs.back()) == 0)) {
        figures[3] = {figures[3].title, figures[3].meaning, "every tier", "off"};
    }
    return figures;
}

TierPanel tier_panel(const RunFacts& run) {
    TierPanel panel{{"Tiers", run.mode}};
    if (const EpochRecord* const epoch = judged_epoch(run.epochs))
        panel.served_caption = fmt::format("served in epoch {}", epoch->epoch);
    for (const Tier tier : kTiers) panel.gauges.push_back(gauge_of(run, tier));
    return panel;
}

std::optional<StallBanner> stall_banner(const RunFacts& run) {
    if (!run.is_stalled()) return std::nullopt;
    const Stall& stall = *run.stall;
    const Problem problem = problem_of(stall, run.state.elapsed_s);
    const std::string text = text_of(problem, run.info.source_path).substr(problem.title.size() + 1);
    StallBanner banner{
        problem.level == Problem::Level::Fault ? Ink::Violation : Ink::Wait,
        format_clock(run.state.elapsed_s - stall.start_s),
        stall.is_of_loop
            ? fmt::format("The training loop has not asked for a batch since step {}", stall.step)
            : fmt::format("Step {} is waiting for its batch", stall.step),
        std::string(trimmed(text))};
    // Its step is not recorded yet, so there is none to select.
    if (!stall.stack.empty() && run.info.offers().stacks)
        banner.link = {{.stack = stall.stack}, PageId::Code};
    return banner;
}

LoopPanel loop_panel(const RunFacts& run, Listing values) {
    LoopPanel panel{.values = std::move(values)};
    if (run.info.offers().worker_memory) {
        panel.work = work_listing(run.loop.work);
        panel.memory = memory_listing(run.loop.memory);
    }
    if (run.loop.work.is_built_in) panel.work = work_listing(run.loop.work);
    if (run.info.offers().worker_memory || !run.loop.pauses.empty())
        panel.pauses = pauses_listing(run.loop.pauses);
    drop_column(panel.work, "Calls");
    drop_column(panel.work, "Rows timed");
    drop_column(panel.pauses, "Of the run");
    set_widths(panel.work, {{"ms a call", 60}, {"Share", 66}});

    set_widths(panel.pauses, {{"Count", 44}, {"Seconds", 66}});
    return panel;
}

ViewPanel view_panel(const RunFacts& run, std::vector<ViewRecord> views) {
    ViewPanel panel{{"Latest views"}};
    if (!views.empty()) {
        panel.heading.caption = fmt::format("step {} · sample:repeat:epoch",
                                            format_count(static_cast<double>(views.front().step)));
        for (const Tier tier : kTiers) {
            if (run.info.offers().tiers)
                panel.heading.legend.push_back({std::string(title_of(tier)), ink_of(tier)});
        }
    } else if (!run.info.recorded) {
        panel.why_empty = "Views were not recorded: run.record is false.";
    } else {
        panel.why_empty =
            run.state.is_live() ? "Waiting for the first step." : "The run ended before any view was kept.";
    }
    panel.views = std::move(views);
    return panel;
}

ListingRow violation_row(const Violation& violation, std::int64_t number, const RunInfo& info) {
    return {
        {{.text = violation.guard, .key = Ink::Violation},
         {format_count(static_cast<double>(violation.step)), Ink::Accent},
         {format_clock(violation.time_s), Ink::Secondary},
         {violation.message},
         {violation.origin.empty() ? "—" : short_origin(violation.origin, info.source_path), Ink::Secondary}},
        Link{selection_of(violation, number), PageId::Guards}};
}

ViolationPanel violation_panel(const RunFacts& run, std::vector<ListingRow> latest) {
    std::string caption = run.state.is_live() ? "none so far" : "none in this run";
    if (run.is_unguarded) caption = "NaNs are not looked for, since no loss was seen";
    if (run.violations > 0) {
        caption = format_count(static_cast<double>(run.violations)) + " in this run";
        if (stopped_by_guard(run)) caption += " · the guard stopped it";
        if (run.info.guard_action != "stop")
            caption += run.state.is_live() ? " · logged, the run goes on" : " · logged";
    }
    ViolationPanel panel{
        run.violations,
        {.heading = {"Latest violations", caption},
         .columns = {{"Guard", 112}, {"Step", 68, true}, {"Time", 58, true}, {"Finding"}, {"Origin", 190}},
         .rows = std::move(latest)}};
    lead_to_kept_batches(panel.latest, run.kept_steps);
    return panel;
}

Progress progress_of(const RunFacts& run) {
    std::int64_t done = 0;
    for (const EpochRecord& epoch : run.epochs) done += epoch.steps;
    if (!run.info.offers().schedule || run.info.steps_per_epoch == 0) return open_ended_progress(run, done);
    const std::int64_t planned = std::max(run.info.epochs * run.info.steps_per_epoch, done);
    const std::int64_t epoch = run.epochs.empty() ? 0 : run.epochs.back().epoch;
    return {.epoch = fmt::format("Epoch {} ({} of {})", epoch, ordinal(epoch + 1), run.info.epochs),
            .epochs = run.info.epochs,
            .done = planned > 0 ? static_cast<double>(done) / static_cast<double>(planned) : 0,
            .steps = format_count(static_cast<double>(done)) + " / " + format_counted(planned, "step"),
            .time_left = time_left(run, planned - done)};
}

StatusLine status_of(const RunFacts& run, std::int64_t size_bytes) {
    const Ink live_ink = run.state.paused || run.is_stalled() ? Ink::Wait : Ink::Accent;
    const Ink ended_ink = ended_badly(run) ? Ink::Violation : Ink::Secondary;
    return {.ink = run.state.is_live() ? live_ink : ended_ink,
            .state = state_name(run) + " · " + format_clock(run.state.elapsed_s),
            .size = format_bytes(size_bytes),
            .events_lost = format_counted(run.state.events_lost, "event") + " lost",
            .violations = format_counted(run.violations, "violation"),
            .setup = setup_of(run),
            .memory = memory_of(run)};
}

std::vector<Notice> notices_of(const RunFacts& run, std::span<const SkippedSample> skipped,
                               std::span<const std::string> warnings) {
    using Level = Notice::Level;
    std::vector<Notice> notices;
    if (ended_badly(run)) notices.push_back({Level::Error, state_name(run), run.state.message});
    if (!skipped.empty()) {
        notices.push_back({Level::Warning,
                           "Skipped " + format_counted(std::ssize(skipped), "unreadable sample"),
                           fmt::format("{}: {}{}", skipped[0].origin, skipped[0].reason,
                                       skipped.size() > 1 ? " (the exported report lists the others)" : "")});
    }
    for (const std::string& warning : warnings.first(std::min(warnings.size(), kMostWarnings))) {
        notices.push_back({Level::Warning, "Warning", warning});
    }
    if (warnings.size() > kMostWarnings) {
        const auto more = static_cast<std::int64_t>(warnings.size() - kMostWarnings);
        notices.push_back(
            {Level::Warning, format_counted(more, "more warning"), "The exported report lists them all."});
    }
    return notices;
}

}  // namespace feedscope
