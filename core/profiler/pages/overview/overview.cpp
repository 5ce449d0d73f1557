#include "feedscope/pages/overview/overview.h"

#include <fmt/format.h>

#include <algorithm>

#include "feedscope/analysis/diagnosis.h"
#include "feedscope/analysis/summary.h"
#include "feedscope/history/run_figures.h"
#include "feedscope/pages/overview/overview_panels.h"

namespace feedscope {
namespace {

// Diagnosing takes a live run's cores, so it gets a fiftieth of the time.
Nanoseconds after_a_rest(Nanoseconds start) {
    constexpr Nanoseconds kShortestRest = 2'000'000'000;
    constexpr int kRestOverWork = 50;
    return now() + std::max(kShortestRest, kRestOverWork * (now() - start));
}

}  // namespace

Overview OverviewFollower::refresh() {
    return refresh(SessionReader(session_));
}

Overview OverviewFollower::refresh(const SessionReader& reader) {
    RunFacts run{reader.info(), reader.state(), reader.epochs(), reader.latest_occupancy()};
    run.mode = standing_decision(reader.decisions(), "mode").choice;
    if (run.info.started_at != started_at_) {  // the first look, or another run has replaced the file
        *this = OverviewFollower(session_);
        started_at_ = run.info.started_at;
    }
    read_news(reader, run.info);
    run.violations = std::ssize(violation_steps_);
    if (run.info.offers().script_figures) {
        run.loop = loop_.refresh(reader);
        run.is_unguarded = run.info.is_watched() && reader.guard_checks()[Guard::Finite] == 0;
        run.kept_steps = reader.kept_steps();
        run.stall = reader.stall();
    }

    const Verdict verdict = verdict_on(reader, run);
    // Built-in transforms get the room only where the loop waits for them.
    if (!run.info.is_watched()) {
        const EpochRecord* const judged = judged_epoch(run.epochs);
        const bool is_blamed = judged != nullptr && verdict.cause == name_of(Stage::Transform);
        run.loop.work = is_blamed ? work_figures(reader, *judged) : WorkFigures();
    }
    const Ink verdict_ink = run.epochs.empty() || run.stall ? Ink::Compute
                            : verdict.cause == "none"       ? Ink::Accent
                                                            : Ink::Wait;
    StepCharts charts = step_charts(run.info, run.state, run.epochs, violation_steps_, pauses_, history_);
    for (const Listing phases = phases_listing(run.loop.phases); const ListingRow& phase : phases.rows)
        charts.steps.heading.caption += fmt::format(" · {} {}", phase.cells[0].text, phase.cells[1].text);
    // A writer on another machine that seems interrupted may yet be heard from.
    if (run.state.status != RunStatus::Running && run.state.status != RunStatus::Interrupted)
        history_.release();
    std::optional<RankPanel> ranks = ranks_.refresh(session_, run.info, run.state);
    renew_problems(reader, run, ranks);
    return {.info = run.info,
            .state = run.state,
            .notices = notices_of(run, reader.skipped(), reader.warnings()),
            .stall = stall_banner(run),
            .problems = problems_,
            .is_behind = audit_.is_behind(),
            .verdict = verdict,
            .verdict_ink = verdict_ink,
            .figures = figures_of(run),
            .charts = std::move(charts),
            .tiers = tier_panel(run),
            .views = view_panel(run, reader.latest_views()),
            .violations = violation_panel(run, latest_violations_),
            .progress = progress_of(run),
            .status = status_of(run, reader.size_bytes()),
            .trial = trial_of(reader),
            .workers = workers_now(run.info, run.epochs),
            .epochs = EpochIndex(run.epochs),
            .loop = loop_panel(run, values_),
            .curves = curves_,
            .kept_steps = run.kept_steps,
            .ranks = std::move(ranks)};
}

void OverviewFollower::renew_problems(const SessionReader& reader, const RunFacts& run,
                                      const std::optional<RankPanel>& ranks) {
    const Nanoseconds start = now();
    const bool has_first_violation = run.violations > 0 && violations_in_problems_ == 0;
    const std::optional<std::int64_t> stalled_step =
        run.is_stalled() ? std::optional(run.stall->step) : std::nullopt;
    const bool has_news =
        std::exchange(stalled_step_in_problems_, stalled_step) != stalled_step || has_first_violation;
    if (run.state.is_live() && start < next_problems_ && !has_news) return;
    const std::vector files = ranks && ranks->files.size() > 1 ? ranks->files : std::vector{session_};
    audit_.look(files, run.state.is_live() || (ranks && ranks->is_live));
    Problems problems = problems_in(files, audit_.audit());
    std::erase_if(problems.found, [&](const Problem& each) {
        return stalled_step && each.kind == "stall" && each.step == stalled_step &&
               each.rank.value_or(run.info.rank) == run.info.rank;
    });
    problems_ = problems_listing(problems, run.info);
    if (stalled_step) problems_.heading.caption = fmt::format("{} besides the stall", problems.found.size());
    values_ = brief_values_listing(batch_values(reader, run.epochs));
    violations_in_problems_ = run.violations;
    next_problems_ = after_a_rest(start);
}

Verdict OverviewFollower::verdict_on(const SessionReader& reader, const RunFacts& run) {
    if (const Nanoseconds start = now();
        run.state.is_live() ? start >= next_diagnosis_ : !is_diagnosis_final_) {
        diagnosis_ = diagnose(reader);
        next_diagnosis_ = after_a_rest(start);
        is_diagnosis_final_ = !run.state.is_live();
    }
    Verdict verdict = judge(reader, run.info, run.state, run.epochs);
    if (verdict.cause != diagnosis_.cause) return verdict;
    verdict.advice = diagnosis_.advice;
    verdict.notes = diagnosis_.notes;
    return verdict;
}

void OverviewFollower::read_news(const SessionReader& reader, const RunInfo& info) {
    reader.for_each_step(history_.end(), [&](const StepRecord& step) { history_.append({&step, 1}); });

    const std::vector<Violation> news = reader.violations(std::ssize(violation_steps_));
    for (std::size_t left = news.size(); const Violation& violation : news) {
        if (left-- <= kLatestViolations)
            latest_violations_.insert(latest_violations_.begin(),
                                      violation_row(violation, std::ssize(violation_steps_), info));
        violation_steps_.push_back(violation.step);
    }
    latest_violations_.resize(std::min(latest_violations_.size(), kLatestViolations));
    if (!info.offers().script_figures) return;

    std::ranges::move(reader.pauses(std::ssize(pauses_)), std::back_inserter(pauses_));
    for (const MetricRecord& point : reader.metrics(metrics_read_)) {
        curves_.add(point);
        ++metrics_read_;
    }
}

Selection selection_of(const Violation& violation, std::int64_t number) {
    Selection selection = violation.key ? Selection::of_pick(*violation.key, violation.step)
                                        : Selection::of_step(violation.step);
    selection.violation = number;
    return selection;
}

}  // namespace feedscope
