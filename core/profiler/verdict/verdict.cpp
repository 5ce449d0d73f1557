#include "feedscope/verdict/verdict.h"

#include <fmt/format.h>

#include <algorithm>

#include "feedscope/base/text.h"
#include "feedscope/base/units.h"
#include "feedscope/history/warm_epochs.h"

#include "feedscope/verdict/hotspots.h"
#include "feedscope/verdict/loop_figures.h"
#include "feedscope/verdict/store_limit.h"

namespace feedscope {
namespace {

// A start-up that takes this much of a run belongs in its one sentence, and so do collectives.
constexpr double kNotableStartup = 0.25;
constexpr double kNotableSync = 0.25;

std::string duration(double ms) {
    return ms < 1000 ? format_figure(ms) + " ms" : format_figure(ms / 1000) + " s";
}

// An epoch without the wait for its first batch.
struct Steady {
    double picks_per_s;
    double wait_share;
};

Steady steady_state(const EpochRecord& epoch) {
    const double steady_ms = epoch.wait_ms.sum();
    const double all_ms = steady_ms + epoch.startup_wait_ms;
    if (all_ms <= 0 || epoch.steps < 2) return {epoch.picks_per_s, epoch.wait_share};
    const double left = std::max(1 - epoch.wait_share * epoch.startup_wait_ms / all_ms, 1e-9);
    // The batch that was waited for does not count either.
    const double picks_left = epoch.startup_wait_ms > 0 ? 1 - 1 / static_cast<double>(epoch.steps) : 1;
    return {epoch.picks_per_s * picks_left / left,
            std::min(epoch.wait_share * steady_ms / all_ms / left, 1.0)};
}

std::string waiting_by_stage(const EpochRecord& epoch, const std::array<Stage, kStages.size()>& ranked) {
    const double total_ms = epoch.wait_ms.sum();
    std::vector<std::string> parts;
    for (const Stage stage : ranked) {
        if (epoch.wait_ms[stage] > 0.005 * total_ms)
            parts.push_back(
                fmt::format("{} {}", name_of(stage), rough_percent(epoch.wait_ms[stage] / total_ms)));
    }
    return parts.empty()
               ? ""
               : fmt::format("Waiting in epoch {}, by stage: {}.", epoch.epoch, fmt::join(parts, ", "));
}

// It says "mostly" only of a stage that has over half of the waiting.
std::string headline_of_wait(const RunInfo& info, const EpochRecord& epoch,
                             const std::array<Stage, kStages.size()>& ranked) {
    const auto name = [&](Stage stage) -> std::string_view {
        if (!info.is_watched()) return stage == Stage::Transform ? "transforms" : activity_of(stage);
        if (!info.watched.is_dataloader) return info.watched.dataset;
        return PerStage<std::string_view>{
            {"__getitem__", "__getitem__", "transforms", "collating", "pinning memory"}}[stage];
    };
    const std::string waits =
        fmt::format("The model waits for data {} of the time", rough_percent(epoch.wait_share));
    if (2 * epoch.wait_ms[ranked[0]] > epoch.wait_ms.sum() || name(ranked[0]) == name(ranked[1]))
        return fmt::format("{}, mostly for {}.", waits, name(ranked[0]));
    return fmt::format("{}, for {} and {}.", waits, name(ranked[0]), name(ranked[1]));
}

std::string startup_apart(const RunInfo& info, const EpochRecord& first, const EpochRecord& judged) {
    std::string text = fmt::format("Start-up, apart from that: {} to set up and {} for the first batch",
                                   duration(1000 * info.setup_seconds), duration(first.startup_wait_ms));
    if (judged.epoch != first.epoch && judged.startup_wait_ms > 0)
        text += fmt::format("; epoch {} began with a stall of {}", judged.epoch,
                            duration(judged.startup_wait_ms));
    return text + ".";
}

std::string keeps_up(const RunInfo& info, const RunState& state, std::span<const EpochRecord> epochs,
                     const EpochRecord& judged) {
    if (const double share = sync_share(judged); share >= kNotableSync)
        return fmt::format("The loader keeps up; {} of the time goes to collectives with other ranks.",
                           rough_percent(share));
    double seconds = info.setup_seconds;
    for (const EpochRecord& epoch : epochs) seconds += epoch.seconds;
    const double startup = info.setup_seconds + epochs.front().startup_wait_ms / 1000;
    if (state.is_live() || startup < 1 || startup < kNotableStartup * seconds) {
        return judged.wait_share < kNegligibleWait
                   ? "The loader keeps up; the model is the limit."
                   : "After its first batch, the loader keeps up; the model is the limit.";
    }
    return fmt::format("After a start-up of {} ({} of the run), the loader keeps up; the model is the limit.",
                       duration(1000 * startup), rough_percent(startup / seconds));
}

// As with next(iter(loader)) in each step.
bool restarts_at_each_step(const RunInfo& info, std::span<const EpochRecord> epochs) {
    constexpr std::size_t kFewestRestarts = 3;
    return info.has_own_loop() && info.steps_per_epoch != 1 && epochs.size() >= kFewestRestarts &&
           longest_epoch(epochs) == 1;
}

std::string why_it_waits(Stage stage, const RunInfo& info) {
    if (info.is_watched() && !info.watched.is_dataloader)
        return fmt::format("each step waits for {}", info.watched.dataset);
    if (info.loads_inline())
        return fmt::format("with num_workers=0 each step waits for {}", activity_of(stage, info));
    return fmt::format("{} cannot keep up", activity_of(stage, info));
}

// The time of a step that is in none of its phases may well be spent on data.
void doubt_the_model(const SessionReader& session, const EpochRecord& epoch, Verdict& verdict) {
    constexpr double kLeastMs = 5;
    const std::optional<Phases> phases = mean_phases(session, epoch);
    const std::size_t limit = verdict.text.find("the model is the limit");
    if (!phases || phases->forward_ms <= 0 || limit == std::string::npos) return;
    const double step_ms = 1000 * epoch.seconds * (1 - epoch.wait_share) / static_cast<double>(epoch.steps);
    const double other_ms = step_ms - phases->forward_ms - phases->backward_ms - phases->optimizer_ms;
    if (other_ms < std::max(step_ms / 2, kLeastMs)) return;
    verdict.text =
        fmt::format("{}{} of a step goes to the script's code outside forward, backward and optimizer.",
                    verdict.text.substr(0, limit), rough_percent(other_ms / step_ms));
    verdict.detail +=
        " Whether that code prepares data cannot be told; if it wraps the loader, give the wrapper to "
        "feedscope.watch().";
}

// A wait is shared out among the workers' stages, but the loop's own thread may have spent it elsewhere.
void blame_outside_stages(const SessionReader& session, const EpochRecord& epoch, Verdict& verdict) {
    constexpr double kNotable = 0.1;
    const PerTask<Cost> costs = session.costs(epoch.epoch, epoch.epoch + 1);
    const double waiting_ms = epoch.wait_ms.sum() + epoch.startup_wait_ms;
    const bool is_sampler = costs[Task::Plan].asleep > costs[Task::Handover].asleep;
    const double share =
        std::min(to_ms(costs[is_sampler ? Task::Plan : Task::Handover].asleep) / waiting_ms, 1.0);
    const std::string_view culprit =
        is_sampler ? "the sampler" : "a wrapper around the loader, or another loader";
    if (share > verdict.cause_share * (1 - share)) {
        verdict = {is_sampler ? "sampler" : "outside",
                   fmt::format("The model waits for data {} of the time, because of {} ({} of the waiting).",
                               rough_percent(epoch.wait_share), culprit, rough_percent(share)),
                   "That runs in the training loop's own thread, so no number of workers shortens it.",
                   share};
    } else if (share > kNotable) {
        verdict.detail += fmt::format(" The stages' shares leave out {} of the waiting, which is for {}.",
                                      rough_percent(share), culprit);
    }
}

// Handing a batch over counts as collating. It takes several turns between a worker and the loop, so where
// each turn must wait for a core, most of its time is that waiting.
void doubt_the_handover(const SessionReader& session, const RunInfo& info, const EpochRecord& epoch,
                        Verdict& verdict) {
    if (verdict.cause != name_of(Stage::Collate) || info.watched.num_workers == 0) return;
    const PerTask<Cost> costs = session.costs(epoch.epoch, epoch.epoch + 1);
    const auto work = [&](Task task) { return costs[task].cpu + costs[task].asleep; };
    const double queued_ms = to_ms(costs[Task::Loop].queued);
    if (work(Task::Finish) >= work(Task::Source) + work(Task::Row) ||
        3 * queued_ms < epoch.wait_ms[Stage::Collate])
        return;
    verdict = {
        "unknown",
        fmt::format("The model waits for data {} of the time; the cores are too busy to tell why.",
                    rough_percent(epoch.wait_share)),
        fmt::format(
            "In epoch {} the training loop stood ready without a core {} of the time. That cannot be told "
            "from the time "
            "that handing batches over takes. Run it again with the cores free, or with fewer workers.",
            epoch.epoch, rough_percent(std::min(queued_ms / 1000 / epoch.seconds, 1.0)))};
}

void weigh_the_stages(const SessionReader& session, const RunInfo& info, const EpochRecord& epoch,
                      Verdict& verdict) {
    if (verdict.cause == "none" || verdict.cause == "startup") return;
    blame_outside_stages(session, epoch, verdict);
    doubt_the_handover(session, info, epoch, verdict);
}

void add_clause(Verdict& verdict, const std::string& clause) {
    verdict.text.insert(verdict.text.size() - 1, "; " + clause);
}

// With over half of the waiting, the transform is also the headline's culprit.
void name_the_costliest(const WorkFigures& work, Verdict& verdict) {
    constexpr std::string_view kAll = "mostly for transforms.";
    const WorkPart& costliest = *work.costliest_transform();
    const std::string cost = work.is_built_in ? rough_percent(costliest.share) + " of the transforms' time"
                                              : format_figure(costliest.ms_per_call) + " ms a call";
    add_clause(verdict, fmt::format("the costliest is {}, at {}", costliest.name, cost));
    double transforms = 0;
    for (const WorkPart& part : work.parts) transforms += part.stage == Stage::Transform ? part.share : 0;
    if (verdict.headline.ends_with(kAll) && 2 * verdict.cause_share * costliest.share > transforms)
        verdict.headline.replace(verdict.headline.size() - kAll.size(), kAll.size(),
                                 "mostly for " + costliest.name + ".");
}

// A program's own transform is not among those that are timed, and may cost more than any.
void name_the_built_in_transform(const SessionReader& session, const RunInfo& info, const EpochRecord& epoch,
                                 Verdict& verdict) {
    constexpr std::int64_t kFewestRows = 8;
    constexpr double kClearLead = 1.25;
    if (verdict.cause != name_of(Stage::Transform) || info.own_transform) return;
    const WorkFigures work = work_figures(session, epoch);
    const WorkPart* const costliest = work.costliest_transform();
    if (work.parts.size() < 2 || costliest->calls < kFewestRows) return;
    const auto rivals = [&](const WorkPart& part) { return kClearLead * part.share > costliest->share; };
    if (std::ranges::count_if(work.parts, rivals) > 1) return;
    name_the_costliest(work, verdict);
}

// The transform and the line, as far as one of each stands out in the stage that is blamed.
void name_the_culprit(const SessionReader& session, const RunInfo& info, std::span<const EpochRecord> epochs,
                      Verdict& verdict) {
    const auto* const stage =
        std::ranges::find_if(kStages, [&](Stage each) { return name_of(each) == verdict.cause; });
    if (stage == kStages.end()) return;
    const EpochRecord& epoch = *judged_epoch(epochs);
    const WorkFigures work = work_figures(session, epoch);
    const WorkPart* const costliest = *stage == Stage::Transform ? work.costliest_transform() : nullptr;
    if (costliest != nullptr) name_the_costliest(work, verdict);

    const Hotspots hotspots = hotspots_of(session, info, epochs);
    const Hotspot* const line = dominant_line(hotspots, epoch, work_per_sample(session, epoch), *stage);
    // A transform's name says more than a line inside its library.
    if (line == nullptr || (costliest != nullptr && !line->frame.is_own)) return;
    verdict.line = line->frame;
    add_clause(verdict, fmt::format("{}{} takes {} of the time making batches{}", place_of(line->frame),
                                    line->frame.is_own ? "" : ", in a library,", rough_percent(line->share()),
                                    line->asleep_share > 2 * line->running_share ? ", mostly asleep" : ""));
    verdict.detail += fmt::format(" The line's share is sampled: {}.", amount_of(hotspots.time));
}

}  // namespace

double sync_share(const EpochRecord& epoch) {
    return epoch.seconds > 0 ? std::min(epoch.sync_ms / 1000 / epoch.seconds, 1 - epoch.wait_share) : 0;
}

std::string_view activity_of(Stage stage, const RunInfo& info) {
    constexpr std::string_view kGetItem = "reading and decoding in __getitem__";
    if (!info.is_watched()) return activity_of(stage);
    if (!info.watched.is_dataloader) return "making batches";
    if (stage == Stage::Collate && info.watched.num_workers > 0) return "collating and handing batches over";
    return PerStage<std::string_view>{
        {kGetItem, kGetItem, "the transforms in Compose", "collate_fn", "pinning memory"}}[stage];
}

std::string_view activity_of(Stage stage) {
    return PerStage<std::string_view>{
        {"reading", "decoding", "transforming", "collating", "copying to the device"}}[stage];
}

std::string rough_percent(double share) {
    return share < 0.005 ? "under 1%" : fmt::format("{:.0f}%", share * 100);
}

const EpochRecord* judged_epoch(std::span<const EpochRecord> epochs) {
    const std::int64_t longest = longest_epoch(epochs);
    // An epoch whose every step so far followed a pause has measured nothing.
    const auto last = std::find_if(epochs.rbegin(), epochs.rend(), [&](const EpochRecord& epoch) {
        return epoch.picks_per_s > 0 && !is_glance(epoch, longest);
    });
    if (last == epochs.rend()) return nullptr;
    // An epoch of a few steps may be fetched whole during the one before it, which then did its waiting.
    if (const auto before = last + 1; before != epochs.rend() && before->traffic && last->traffic) {
        const std::int64_t misses = last->served[Tier::Source];
        if (2 * misses > last->served.sum() && 4 * last->traffic->requests < misses &&
            before->traffic->requests > before->served[Tier::Source] + misses / 2 && before->picks_per_s > 0)
            return &*before;
    }
    return &*last;
}

Verdict judge(const RunInfo& info, const RunState& state, std::span<const EpochRecord> epochs) {
    const EpochRecord* const judged = judged_epoch(epochs);
    if (judged == nullptr) {
        return {"startup", !state.is_live() ? "The run ended before any step was measured."

                           : epochs.empty() ? "Waiting for the first batch."
                                            : "Waiting for a step that can be measured."};
    }
    const EpochRecord& epoch = *judged;
    const bool has_model = info.workload != "none";
    const std::string startup = startup_apart(info, epochs.front(), epoch);
    const Steady steady = steady_state(epoch);
    const double steady_ms = epoch.wait_ms.sum();
    const bool only_start_up_adds = steady.wait_share < kNegligibleWait && epoch.startup_wait_ms <= steady_ms;
    if (has_model && (epoch.wait_share < kNegligibleWait || only_start_up_adds)) {
        return {"none", keeps_up(info, state, epochs, epoch),
                fmt::format("In epoch {} the training loop waited for data {} of the time. {}", epoch.epoch,
                            rough_percent(epoch.wait_share), startup)};
    }

    if (restarts_at_each_step(info, epochs) && info.worker_count() > 0) {
        return {
            "startup",
            fmt::format(
                "The model waits for data {} of the time, because the script starts a new pass over the "
                "loader for each batch.",
                rough_percent(epoch.wait_share)),
            "Each iter(loader) starts the workers again, and throws away what they had prefetched. Make the "
            "iterator once, and call next() on it in each step.",
            1};
    }

    std::array ranked = kStages;
    std::stable_sort(ranked.begin(), ranked.end(),
                     [&](Stage a, Stage b) { return epoch.wait_ms[a] > epoch.wait_ms[b]; });
    const bool has_other_waits = steady_ms > kNegligibleWait * epoch.startup_wait_ms;
    const std::string by_stage = has_other_waits ? waiting_by_stage(epoch, ranked) : "";
    const std::string detail = by_stage + (by_stage.empty() ? "" : " ") + startup;
    // The run's first batch comes once, so it is the cause only if it dwarfs the rest, or the rest is fine.
    const bool dominates =
        epoch.first_step > 0 || steady.wait_share < kNegligibleWait || epoch.startup_wait_ms > 4 * steady_ms;
    if (steady_ms <= 0 || (epoch.startup_wait_ms > steady_ms && dominates)) {
        return {
            "startup",
            fmt::format("The training loop waits {} for {} first batch ({} of the epoch); after that it "
                        "runs at {} samples a second.",
                        duration(epoch.startup_wait_ms), epoch.first_step > 0 ? "the epoch's" : "the run's",
                        rough_percent(epoch.startup_wait_ms / 1000 / epoch.seconds),
                        format_figure(steady.picks_per_s)),
            detail, epoch.startup_wait_ms / std::max(epoch.startup_wait_ms + steady_ms, 1e-9)};
    }

    const Stage stage = ranked.front();
    const double share = epoch.wait_ms[stage] / steady_ms;
    const std::string text =
        has_model
            ? fmt::format("The model waits for data {} of the time, because {}",
                          rough_percent(epoch.wait_share), why_it_waits(stage, info))
            : fmt::format("With no model to feed, the loader delivers {} samples a second, limited by {}",
                          format_figure(epoch.picks_per_s), activity_of(stage));
    const bool has_startup = epoch.startup_wait_ms > kNegligibleWait * steady_ms;
    return {.cause = std::string(name_of(stage)),
            .text = fmt::format("{} ({} of the waiting{}).", text, rough_percent(share),
                                has_startup ? " after the first batch" : ""),
            .detail = detail,
            .cause_share = share,
            .headline = has_model ? headline_of_wait(info, epoch, ranked) : text + ".",
            .by_stage = by_stage};
}

Verdict judge(const SessionReader& session, const RunInfo& info, const RunState& state,
              std::span<const EpochRecord> epochs) {
    Verdict verdict = judge(info, state, epochs);
    const EpochRecord* const judged = judged_epoch(epochs);
    if (epochs.empty() && state.is_live() && session.latest_occupancy())
        verdict.text = "The first batch has arrived, and the first step has not ended yet.";
    if (verdict.headline.empty() && (judged == nullptr || !info.is_watched()))
        verdict.headline = verdict.text;
    if (judged == nullptr) return verdict;
    if (!info.is_watched()) {
        blame_the_store(info, *judged, store_wait(session, info, {epochs.data(), judged + 1}), verdict);
        name_the_built_in_transform(session, info, *judged, verdict);
        return verdict;
    }
    if (verdict.cause == "none") doubt_the_model(session, *judged, verdict);
    weigh_the_stages(session, info, *judged, verdict);
    if (verdict.headline.empty()) verdict.headline = verdict.text;
    name_the_culprit(session, info, epochs, verdict);
    if (const std::optional<Stall> stall = session.stall()) {
        for (std::string* text : {&verdict.text, &verdict.headline})
            *text = fmt::format("Stalled at step {}. Up to there: {}{}", stall->step,
                                lower_case(text->substr(0, 1)), text->substr(1));
    }
    return verdict;
}

std::string judge_cause(const SessionReader& session, const RunInfo& info, const RunState& state,
                        std::span<const EpochRecord> epochs) {
    Verdict verdict = judge(info, state, epochs);
    if (const EpochRecord* judged = judged_epoch(epochs)) {
        info.is_watched()
            ? weigh_the_stages(session, info, *judged, verdict)
            : blame_the_store(info, *judged, store_wait(session, info, {epochs.data(), judged + 1}), verdict);
    }
    return verdict.cause;
}

std::string cause_title(const std::string& cause) {
    return cause == "none"      ? "the model"
           : cause == "startup" ? "start-up"
           : cause == "unknown" ? "cannot tell"
                                : cause;
}

}  // namespace feedscope
