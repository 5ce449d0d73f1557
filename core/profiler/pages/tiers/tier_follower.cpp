#include "feedscope/pages/tiers/tier_follower.h"

#include <fmt/format.h>

#include <algorithm>

#include "feedscope/analysis/summary.h"
#include "feedscope/chart/no_steps.h"
#include "feedscope/history/chunked_scan.h"
#include "feedscope/history/traffic_figures.h"

namespace feedscope {
namespace {

// The map keeps a few copies of two bits for each.
constexpr std::int64_t kMostMappedSamples = 100'000'000;
constexpr std::int64_t kMostEpochStarts = 40;

bool is_mapped(const RunInfo& info) {
    return info.recorded && info.budget_bytes.sum() > 0 && info.samples > 0 &&
           info.samples <= kMostMappedSamples;
}

std::string meaning_of_policy(const std::string& policy) {
    if (policy == "next-use") return "When the tiers are full, the sample that is needed last makes room.";
    if (policy == "lru") return "When the tiers are full, the sample that was used longest ago makes room.";
    if (policy == "fill") return "The tiers keep the first samples that fit, and never evict one.";
    return "";
}

}  // namespace

TierView TierFollower::look(const TierRequest& request) {
    const SessionReader reader(session_);
    read_run(reader);
    scan_for_a_moment(info_, steps_read_, steps_,
                      [&](std::int64_t first, std::int64_t end) { read_steps(reader, first, end); });

    TierView view{.progress = scan_progress(steps_read_, steps_),
                  .served = served_epochs(epochs_, info_, state_),
                  .misses = {{"Misses by reason"}, why_no_steps(info_, state_)},
                  .traffic = traffic_listing(epochs_)};
    view.map.why_empty = why_no_map();
    add_policy(view);
    if (clock_.occupancy.empty()) {
        view.why_no_lanes = why_no_steps({}, state_);
        return view;
    }

    const std::int64_t last = clock_.last_step();
    const std::int64_t step = request.steps ? std::clamp<std::int64_t>(request.steps->last, 0, last) : last;
    std::optional<PerTier<std::int64_t>> samples;
    if (view.map.why_empty.empty()) samples = add_map(view, reader, step, request.map);
    view.lanes = occupancy_lanes({info_, state_, epochs_, decisions_, clock_, step, samples});
    view.occupancy.caption =
        fmt::format("measured five times a second · figures at step {}", format_count(step));
    if (!view.keep.empty())
        view.occupancy.caption = fmt::format("samples are kept {} · {}", view.keep, view.occupancy.caption);
    if (request.steps) add_choice(view, {std::min(request.steps->first, step), step});
    if (!view.progress.empty()) {
        view.misses.why_empty = view.progress;
    } else if (steps_ > 0) {
        view.misses = misses_.listing(epochs_, index_.epoch_of(step));
    }
    return view;
}

void TierFollower::read_run(const SessionReader& reader) {
    RunInfo info = reader.info();
    // The first look, or another run has replaced the file, or its shards have been counted.
    if (info.started_at != info_.started_at || info.samples != info_.samples) {
        *this = TierFollower(session_);
        info_ = std::move(info);
        history_ = WhereaboutsHistory(is_mapped(info_) ? info_.samples : 0);
    }
    if (!state_.is_live()) return;
    epochs_ = reader.epochs();
    index_ = EpochIndex(epochs_);
    decisions_ = reader.decisions();
    steps_ = reader.step_count();
    const std::vector<OccupancyRecord> news = reader.occupancy(std::ssize(clock_.occupancy));
    clock_.occupancy.insert(clock_.occupancy.end(), news.begin(), news.end());
    state_ = reader.state();
}

void TierFollower::read_steps(const SessionReader& reader, std::int64_t first, std::int64_t end) {
    const std::vector<StepRecord> steps = reader.steps(first, end - first);
    if (is_mapped(info_)) history_.read_until(reader, end);
    if (first == 0) order_ = PlannedOrder::of(info_, reader.picks(0));
    for (const StepRecord& step : steps) clock_.starts_s.push_back(step.start_s);
    if (std::none_of(steps.begin(), steps.end(),
                     [](const StepRecord& step) { return step.served[Tier::Source] > 0; }))
        return;
    reader.for_each_picks(first, end, [&](std::int64_t step, const std::vector<PickTrace>& picks) {
        misses_.add(steps.at(step - first), picks, info_.seed);
    });
}

std::string TierFollower::why_no_map() const {
    if (info_.budget_bytes.sum() == 0) {
        return "Every tier is off, so all samples stay in the source. Give tiers.ram a budget to keep some.";
    }
    if (steps_ == 0) return why_no_steps(info_, state_);
    if (is_mapped(info_)) return "";
    if (info_.is_uncounted())
        return "The map needs the number of samples, which is known once a run has seen all shards.";
    return fmt::format("The map follows up to {} samples, and this dataset has {}.",
                       format_count(kMostMappedSamples), format_count(info_.samples));
}

// Returns how many samples each tier holds, unless the step has yet to be read.
std::optional<PerTier<std::int64_t>> TierFollower::add_map(TierView& view, const SessionReader& reader,
                                                           std::int64_t step, const MapRequest& request) {
    view.steps = steps_;
    view.moment = fmt::format("{} s · step {}", format_figure(clock_.start_of(step)), format_count(step));
    const std::int64_t stride = std::max<std::int64_t>(divide_up(std::ssize(epochs_), kMostEpochStarts), 1);
    for (std::int64_t epoch = 0; epoch < std::ssize(epochs_); epoch += stride)
        view.epoch_starts.push_back(epochs_[epoch].first_step);
    if (step >= steps_read_) {
        view.map.why_empty = view.progress;
        return std::nullopt;
    }
    const Whereabouts& whereabouts = history_.after(reader, step);
    view.map = dataset_map(whereabouts, step, request, order_);
    if (!info_.offers().schedule && request.order == MapOrder::NextUse)
        view.map.heading.caption = "by number: which epochs a script goes on to is not known";
    const PerTier<std::int64_t> samples = whereabouts.count(0, whereabouts.samples());
    PerTier<std::int64_t> possible = samples;
    for (const EpochRecord& epoch : epochs_) possible += epoch.served;
    view.map.heading.legend = legend_of_tiers(possible);
    if (standing_decision(decisions_, "stage").choice == "kept")
        view.map.remark =
            "What earlier runs left in the kept disk cache appears on disk only once it is picked.";
    return samples;
}

void TierFollower::add_choice(TierView& view, const StepRange& steps) const {
    const double from = clock_.start_of(steps.first);
    view.chosen_seconds = {from, clock_.start_of(steps.last + 1),
                           steps.first == steps.last ? format_figure(from) + " s" : ""};
    view.chosen_epochs = {static_cast<double>(index_.epoch_of(steps.first)),
                          static_cast<double>(index_.epoch_of(steps.last) + 1)};
}

void TierFollower::add_policy(TierView& view) const {
    view.policy = standing_decision(decisions_, "policy").choice;
    view.policy_meaning = info_.budget_bytes.sum() == 0 ? "Every tier is off, so it has nothing to decide."
                                                        : meaning_of_policy(view.policy);
    if (const Decision keep = standing_decision(decisions_, "keep"); !keep.choice.empty()) {
        view.keep = keep.choice;
        view.keep_reason = fmt::format(
            "{} Chosen because {}.",
            keep.choice == "encoded" ? "RAM and disk keep the files as stored, and each use decodes its crop."
                                     : "The tiers keep pixels, so a hit needs no decoding.",
            keep.reason);
    }
    const Decision mode = standing_decision(decisions_, "mode");
    view.mode = mode.choice;
    if (!mode.reason.empty()) view.mode_reason = "Chosen because " + mode.reason + ".";
}

}  // namespace feedscope
