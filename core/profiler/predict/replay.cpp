#include "feedscope/predict/replay.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "feedscope/base/error.h"
#include "feedscope/residency/keep_rule.h"
#include "feedscope/residency/planner.h"

namespace feedscope {
namespace {

constexpr std::int64_t kFewestSteps = 32;
constexpr std::int64_t kFewestSamples = 128;
constexpr std::int64_t kMostViews = 256;
constexpr std::int64_t kMostEpochs = 12;
// The second still verifies the disk cache, so only the third is like all that follow.
constexpr std::int64_t kTellingEpochs = 3;
// Where an epoch takes part of the data, the tiers go on filling until it has been taken about this often.
constexpr std::int64_t kPassesToSettle = 5;
constexpr std::int64_t kFewestStepsWhileSettling = 8;

std::int64_t scaled(std::int64_t amount, double scale) {
    return std::llround(static_cast<double>(amount) * scale);
}

Schedule schedule_at(double scale, std::int64_t samples, const Pipeline& pipeline) {
    const LoaderSettings& loader = pipeline.loader;
    return Schedule({static_cast<std::int64_t>(std::ceil(static_cast<double>(samples) * scale)),
                     loader.batch_size, loader.augment, loader.shuffle, loader.drops_last(),
                     pipeline.run.seed, scaled(pipeline.run.steps, scale), loader.rank, loader.world_size});
}

std::int64_t picks_of(const Schedule& schedule) {
    return static_cast<std::int64_t>(schedule.time_at(1, 0));
}

std::int64_t epochs_to_settle(std::int64_t samples, std::int64_t picks, const Pipeline& pipeline) {
    const std::int64_t all_picks = samples * pipeline.loader.views();
    if (!pipeline.loader.shuffle || all_picks - picks < pipeline.loader.batch_size) return 0;
    return std::min(divide_up(kPassesToSettle * all_picks, picks), pipeline.run.epochs);
}

double scale_for(std::int64_t picks, const LoaderSettings& loader, std::int64_t most_picks,
                 std::int64_t settling) {
    if (loader.views() > kMostViews)
        throw ConfigError(fmt::format("predictions take a loader.augment of at most {}", kMostViews));
    // Finding a sample's next use looks at each of its views, and a step costs as much as many picks.
    const std::int64_t effort = std::max(divide_up(loader.views(), 4), divide_up(8, loader.batch_size));
    const bool is_long = settling > kTellingEpochs;
    const std::int64_t kept =
        round_up(std::max({most_picks / effort * kTellingEpochs / std::max(settling, kTellingEpochs),
                           (is_long ? kFewestStepsWhileSettling : kFewestSteps) * loader.batch_size,
                           kFewestSamples * loader.views()}),
                 loader.batch_size);
    return std::min(static_cast<double>(kept) / static_cast<double>(picks), 1.0);
}

// A kept disk cache lies beneath the planner. It takes samples as they come, and never gives one up.
class DiskCacheModel {
public:
    explicit DiskCacheModel(std::int64_t budget) : budget_(budget) {}

    std::int64_t used_bytes() const { return used_; }

    void fetch(std::int64_t sample, ReplayedPick& pick) {
        if (const auto kept = verified_.find(sample); kept != verified_.end()) {
            pick.served = Tier::Disk;
            pick.verifies = !std::exchange(kept->second, true);
        } else if (used_ + pick.cost.bytes <= budget_) {
            used_ += pick.cost.bytes;
            verified_[sample] = false;
        }
    }

private:
    std::int64_t budget_;
    std::int64_t used_ = 0;
    std::unordered_map<std::int64_t, bool> verified_;
};

}  // namespace

Replay::Replay(const CostModel& costs, const Pipeline& pipeline, const PerTier<std::int64_t>& budgets,
               std::int64_t most_picks)
    : costs_(costs),
      pipeline_(pipeline),
      budgets_(budgets),
      picks_per_epoch_(picks_of(schedule_at(1, costs.info.samples, pipeline))),
      settling_(epochs_to_settle(costs.info.samples, picks_per_epoch_, pipeline)),
      scale_(scale_for(picks_per_epoch_, pipeline.loader, most_picks, settling_)),
      schedule_(schedule_at(scale_, costs.info.samples, pipeline)),
      epochs_(std::clamp<std::int64_t>(
          pipeline.run.epochs, 2,
          scale_ < 1 ? kTellingEpochs
                     : std::clamp(most_picks / picks_per_epoch_, kTellingEpochs, kMostEpochs))) {
    epochs_ = std::max(epochs_, std::min(settling_, kMostEpochs * most_picks / picks_of(schedule_)));
    const Tier own = costs.has_own_memory() && costs.keep == Keep::Decoded ? Tier::Vram : Tier::Ram;
    // The figure has a margin, which the loader does not ask for.
    if (pipeline.loader.mode == LoaderMode::Resident && budgets[own] < scaled(costs.data_bytes, 0.95)) {
        throw ConfigError(
            fmt::format(R"(loader.mode is "resident", but tiers.{} ({}) is short of the data's {})",
                        name_of(own), format_bytes(budgets[own]), format_bytes(costs.data_bytes)));
    }
}

double Replay::weight_of(std::int64_t epoch) const noexcept {
    if (epoch + 1 < epochs_) return epoch > 0 ? 1 : 0;
    return static_cast<double>(std::max<std::int64_t>(pipeline_.run.epochs - epoch, 1));
}

double Replay::picks_ahead() const noexcept {
    return scale_ * std::min({static_cast<double>(kMostPicksAhead),
                              static_cast<double>(kReadAheadBytes) / std::max(costs_.fetched_bytes(), 1.0),
                              static_cast<double>(picks_per_epoch_) / 2});
}

Replay::Outcome Replay::run(const Visitor& visit) const {
    const RunInfo& info = costs_.info;
    Planner::Options options{.policy = pipeline_.tiers.policy,
                             .uniform_bytes = info.sizes_vary ? 0 : info.sample_bytes,
                             .slab_bytes = std::max<std::int64_t>(scaled(Planner::kSlabBytes, scale_), 1)};
    for (const Tier tier : kKeepingTiers) options.budgets[tier] = scaled(budgets_[tier], scale_);
    const bool keeps_cache = !pipeline_.tiers.disk_dir.empty() && info.source_kind != "dataset";
    DiskCacheModel stage(keeps_cache ? std::exchange(options.budgets[Tier::Disk], 0) : 0);
    Planner planner(schedule_, options);
    const auto cost_of = [&](std::int64_t sample) { return costs_.sample(scaled(sample, 1 / scale_)); };
    if (pipeline_.loader.mode == LoaderMode::Resident) {
        for (std::int64_t sample = 0; sample < schedule_.samples(); ++sample)
            planner.place(sample, cost_of(sample).bytes, 0, -1);
    }

    Outcome outcome;
    std::vector<bool> unverified;  // by slot
    std::vector<ReplayedPick> picks;
    const bool repeats_share = costs_.store && pipeline_.loader.views() > 1 && budgets_.sum() > 0;
    for (std::int64_t epoch = 0; epoch < epochs_; ++epoch) {
        std::unordered_map<std::int64_t, std::int64_t> missed_at;
        for (std::int64_t step = 0; step < steps(); ++step) {
            picks.resize(schedule_.rows_in(step));
            for (std::int64_t position = step * schedule_.batch_size(); ReplayedPick & pick : picks) {
                const std::int64_t sample = schedule_.key_at(epoch, position).sample;
                pick = {cost_of(sample)};
                const Placement placement = planner.place(sample, pick.cost.bytes, epoch, position++);
                (placement.is_hit() ? pick.served : pick.fills) = placement.tier;
                pick.is_first_use = placement.miss == MissReason::FirstUse;
                if (repeats_share && !placement.is_hit()) {
                    const std::int64_t before = std::exchange(missed_at[sample], position);
                    pick.shares_fetch = before > 0 && static_cast<double>(position - before) < picks_ahead();
                }
                if (placement.tier == Tier::Disk) {
                    unverified.resize(std::max<std::size_t>(unverified.size(), placement.slot + 1));
                    pick.verifies = placement.is_hit() && unverified[placement.slot];
                    unverified[placement.slot] = placement.fills();
                }
                if (keeps_cache && !placement.is_hit()) stage.fetch(sample, pick);
                outcome.served[pick.served] += weight_of(epoch);
            }
            planner.take_moves();
            if (visit) visit(epoch, step, picks);
        }
    }
    const double all_picks = outcome.served.sum();
    for (double& share : outcome.served.values) share /= all_picks;
    for (const Tier tier : kKeepingTiers) {
        const std::int64_t used = planner.used_bytes()[tier] + (tier == Tier::Disk ? stage.used_bytes() : 0);
        outcome.used_bytes[tier] = std::min(scaled(used, 1 / scale_), budgets_[tier]);
    }
    outcome.evicts = planner.take_evictions().sum() > 0;
    return outcome;
}

}  // namespace feedscope
