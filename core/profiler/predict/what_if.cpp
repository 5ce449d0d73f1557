#include "feedscope/predict/what_if.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "feedscope/base/error.h"
#include "feedscope/predict/anchored_time.h"
#include "feedscope/predict/price_list.h"
#include "feedscope/predict/resolution.h"
#include "feedscope/predict/variant.h"
#include "feedscope/verdict/verdict.h"

namespace feedscope {
namespace {

constexpr std::int64_t kMostPicksReplayed = 1 << 17;
constexpr std::int64_t kMostPicksEstimated = 1 << 13;
// The first epoch only sets the queue and the autotuner going.
constexpr std::int64_t kColdStepsSimulated = 64;
constexpr std::int64_t kCurvePoints = 16;

void refuse_what_was_not_measured(const CostModel& costs, const Pipeline& changed) {
    const Pipeline& own = costs.pipeline;
    const auto refuse = [](std::string_view what) {
        throw ConfigError(fmt::format(
            "the session has not measured {}; run it once with that change, and predict from that session",
            what));
    };
    SourceSettings source = changed.source;
    source.short_side = own.source.short_side;
    if (source != own.source) refuse("other settings of [source]");
    refuse_unmeasured_pictures(costs, changed);
    if (changed.transform != own.transform) refuse("other transforms");
    if (changed.loader.device != own.loader.device && changed.loader.device != costs.info.device)
        refuse("another device");
    if (changed.loader.output_dtype != own.loader.output_dtype ||
        changed.loader.channels_last != own.loader.channels_last)
        refuse("another format of output");
    if (changed.guards.finite != own.guards.finite) refuse("the loop with guards.finite switched");
    const std::string& kind = changed.workload.kind;
    if (kind != own.workload.kind && kind != "none" && kind != "fixed") refuse("the workload " + kind);
    if (changed.workload.step_ms != own.workload.step_ms && kind != "fixed")
        throw ConfigError("workload.step_ms counts only for a simulated step; add --set workload.kind=fixed");
}

Pipeline changed_pipeline(const CostModel& costs, const Overrides& changes) {
    Pipeline pipeline = with_overrides(costs.pipeline, changes);
    refuse_what_was_not_measured(costs, pipeline);
    return pipeline;
}

const Budget& budget_of(const TierSettings& tiers, Tier tier) {
    return tier == Tier::Vram ? tiers.vram : tier == Tier::Ram ? tiers.ram : tiers.disk;
}

// A size above what the machine had stands, so that a user can ask about a larger one.
PerTier<std::int64_t> budgets_for(const CostModel& costs, const Pipeline& pipeline,
                                  std::vector<std::string>& assumptions) {
    const RunInfo& info = costs.info;
    PerTier<std::int64_t> budgets;
    for (const Tier tier : kKeepingTiers) {
        const Budget& budget = budget_of(pipeline.tiers, tier);
        if (tier == Tier::Vram ? !costs.has_own_memory()
                               : info.reads_by_batch && pipeline.loader.mode != LoaderMode::Resident)
            continue;
        // A run that keeps samples encoded makes no pool.
        if (budget == budget_of(costs.pipeline.tiers, tier) &&
            (tier != Tier::Vram || costs.keep == Keep::Decoded)) {
            budgets[tier] = info.budget_bytes[tier];
        } else if (budget.exceeds(info.available_bytes[tier])) {
            budgets[tier] = budget.resolve(std::int64_t{1} << 60);
            assumptions.push_back(fmt::format(
                "tiers.{} is more than the {} that was available; a machine that has it is assumed.",
                name_of(tier), format_bytes(info.available_bytes[tier])));
        } else {
            budgets[tier] = budget.resolve(info.available_bytes[tier]);
        }
    }
    return budgets;
}

// For a run that read from downloads: the costs with another tiers.disk, from whose `budget` it takes theirs.
std::shared_ptr<const CostModel> with_downloads(const std::shared_ptr<const CostModel>& own,
                                                const Pipeline& pipeline, std::int64_t& budget) {
    if (pipeline.tiers.disk == own->pipeline.tiers.disk || own->info.download_bytes == 0) return own;
    const std::int64_t stored = std::llround(own->fetched_bytes() * static_cast<double>(own->info.samples));
    if (budget < stored) {
        throw ConfigError(
            fmt::format("cannot tell: this run read from downloads of the remote data ({}), for which "
                        "tiers.disk would have no room; run it with that setting",
                        format_bytes(stored)));
    }
    budget -= stored;
    const auto local = std::make_shared<CostModel>(*own);
    local->store.reset();
    local->copies_fall_short = false;
    return local;
}

// The costs under these settings, for which it takes the pool out of `budgets` if there would be none.
std::shared_ptr<const CostModel> costs_for(const std::shared_ptr<const CostModel>& own,
                                           const Pipeline& pipeline, PerTier<std::int64_t>& budgets) {
    const Keep keep = keep_for(*own, pipeline, budgets);
    if (keep == Keep::Encoded) budgets[Tier::Vram] = 0;
    return variant_of(own, keep, pipeline.source.short_side);
}

// A smaller copy of the dataset is read ahead, and waited for, in proportion.
void add_store(const CostModel& costs, const Pipeline& pipeline, const Replay& replay, Crew& crew) {
    crew.batches_fetched_ahead =
        std::llround(replay.picks_ahead() / static_cast<double>(pipeline.loader.batch_size));
    crew.request_time = replay.scale() * costs.store->request_time;
}

bool sets(const Overrides& changes, std::string_view key) {
    return std::ranges::any_of(changes, [&](const std::string& each) { return each.starts_with(key); });
}

Autotuner autotuner_for(const CostModel& costs, const Pipeline& pipeline, const Overrides& changes) {
    const RunInfo& info = costs.info;
    LoaderSettings loader = pipeline.loader;
    if (costs.reads_on_demand && sets(changes, "loader.workers") && !sets(changes, "loader.prefetch"))
        loader.prefetch.reset();
    return {loader,
            {divide_up(info.cpus, info.ranks_on_host),
             std::max<std::int64_t>(pipeline.loader.batch_size * info.row_bytes, 1),
             costs.has_own_memory() || costs.is_remote ? 0 : info.available_bytes[Tier::Ram]}};
}

struct Totals {
    double picks = 0;
    double time = 0;
    double waited = 0;
    double workers_busy = 0;
    double starved = 0;
};

Totals warm_totals(const std::vector<BatchWork>& batches, const std::vector<double>& weights,
                   const std::vector<SimulatedStep>& steps, const Crew& crew) {
    Totals totals;
    double cpu = 0;
    double workers_time = 0;
    double fetching = 0;
    for (std::size_t step = 1; step < steps.size(); ++step) {
        totals.picks += weights[step] * static_cast<double>(batches[step].rows.size());
        totals.time += weights[step] * (steps[step].ended - steps[step - 1].ended);
        totals.waited += weights[step] * steps[step].waited;
        totals.workers_busy += weights[step] * (steps[step].workers_busy - steps[step - 1].workers_busy);
        totals.starved += weights[step] * (steps[step].starved - steps[step - 1].starved);
        fetching += weights[step] * batches[step].fetching;
        const Load rows =
            std::accumulate(batches[step].rows.begin(), batches[step].rows.end(), batches[step].finishing);
        cpu += weights[step] *
               (rows.cpu + batches[step].taking_answers.cpu + crew.step_threads * batches[step].step.cpu);
        workers_time += weights[step] * rows.length();
    }
    // A deep queue lets a short run do much of its warm epochs' work in the first, which a long run cannot.
    const auto workers = static_cast<double>(std::ranges::max(steps, {}, &SimulatedStep::workers).workers);
    totals.time = std::max(totals.time, cpu / crew.cores);
    totals.starved += std::max(fetching - std::max(totals.time, workers_time / workers), 0.0);
    const double least = std::max(workers_time / workers, fetching);
    totals.waited += std::max(least - totals.time, 0.0);
    totals.time = std::max(totals.time, least);
    return totals;
}

std::string limit_of(const Totals& totals, const StageWork& work, std::int64_t workers,
                     const CostModel& costs, bool has_model) {
    constexpr double kIdleBelow = 0.75;
    constexpr double kNotableStarving = 0.1;
    if (totals.waited < kNegligibleWait * totals.time) return has_model ? "the model" : "the training loop";
    if (costs.store && totals.starved > kNotableStarving * totals.time) {
        const StoreLimit guess = costs.store->byte_time > 0 ? StoreLimit::Bandwidth : StoreLimit::Latency;
        return std::string(title_of(costs.store->limit == StoreLimit::None ? guess : costs.store->limit));
    }
    const PerStage<double> gains = gains_without(work, static_cast<double>(workers), costs.cores);
    const Stage stage = *std::ranges::max_element(kStages, {}, [&](Stage each) { return gains[each]; });
    const bool workers_idle =
        totals.workers_busy < kIdleBelow * totals.time && gains[stage] > 2 * work.copying[stage];
    return fmt::format("{}{}", activity_of(stage), workers_idle ? ", and too short a queue" : "");
}

void add_assumptions(const CostModel& costs, const Pipeline& pipeline, const Replay& replay,
                     Prediction& prediction) {
    const RunInfo& info = costs.info;
    std::vector<std::string>& sentences = prediction.assumptions;
    if (!costs.measured)
        sentences.emplace_back(
            "Only the first epoch was measured; a row and a step are assumed to cost the same in later "
            "ones.");
    if (costs.upsets.seconds > 0 && costs.upsets.are_accidents)
        sentences.push_back(
            fmt::format("The {} s for which the store was silent or failed are assumed not to recur.",
                        format_figure(costs.upsets.seconds)));
    if (info.likely_samples > 0)
        sentences.push_back(fmt::format(
            "The run did not see all shards; they are assumed to have {}, and to have been downloaded.",
            format_counted(info.likely_samples, "sample")));
    if (info.sizes_vary && 10 * costs.samples_seen < 9 * info.samples) {
        sentences.push_back(
            costs.samples_seen == 0
                ? "No sample's size was recorded; all are assumed to have the mean size."
                : fmt::format("The sizes of {} of {} are known; the others are assumed to be like them.",
                              format_count(static_cast<double>(costs.samples_seen)),
                              format_counted(info.samples, "sample")));
    }
    if (costs.has_own_memory() && pipeline.source.short_side != costs.pipeline.source.short_side)
        sentences.emplace_back(
            "The device's kernels are assumed to take as long with pictures of another size.");
    if (prediction.workers > info.workers) {
        sentences.push_back(fmt::format(
            "It ran with at most {}; storage and memory are assumed to serve each of {} as quickly.",
            format_counted(info.workers, "worker"), prediction.workers));
    }
    if (info.ranks_on_host > 1 || pipeline.loader.world_size != info.world_size)
        sentences.push_back(fmt::format("This rank is assumed to have {} to itself.",
                                        format_counted(divide_up(info.cpus, info.ranks_on_host), "core")));
    if (info.has_own_loop() && info.source_kind == "dataset" && prediction.workers > 1)
        sentences.emplace_back(
            "The dataset's Python code is assumed to run side by side in the workers, which it "
            "does only while it has released the GIL.");
    if (info.own_sampler)
        sentences.emplace_back("The program's own sampler is assumed to behave as the built-in one does.");
    if (!replay.has_settled())
        sentences.push_back(fmt::format(
            "An epoch takes only part of the data; after {}, the tiers are assumed to fill no further.",
            format_counted(replay.epochs(), "epoch")));
    if (replay.scale() < 1)
        sentences.push_back(fmt::format("A copy with {}% of the samples and budgets stands for the dataset.",
                                        format_figure(100 * replay.scale())));
    if (info.device == "emulated")
        sentences.emplace_back("The device is emulated, so its times say nothing about a GPU.");
}

void require_known_fetches(const CostModel& costs, double missed_share, bool is_unchanged) {
    constexpr double kFewMisses = 0.03;
    if (missed_share <= kFewMisses) return;
    if (costs.copies_fall_short) {
        throw ConfigError(
            "cannot tell: this run read only from downloads of its shards, and tiers.disk has no room for "
            "all; a run of two epochs, or with tiers.disk = 0, measures what the others cost");
    }
    const StoreUpsets& upsets = costs.upsets;
    if (costs.store && upsets.seconds > 0 && !upsets.are_accidents &&
        !(is_unchanged && upsets.are_in_warm_epoch)) {
        throw ConfigError(fmt::format(
            "cannot tell how quickly the store gives samples: it was silent or failed for {} s, and no epoch "
            "fetched without that{}",
            format_figure(upsets.seconds),
            upsets.are_in_warm_epoch ? "" : "; a second epoch that fetches shows whether it recurs"));
    }
}

Prediction over(const Prediction& unchanged, Prediction changed) {
    changed.speedup = changed.pace.picks_per_s / unchanged.pace.picks_per_s;
    return changed;
}

}  // namespace

Predictor::Predictor(const SessionReader& session)
    : costs_(std::make_shared<const CostModel>(measure_costs(session))),
      unchanged_(predict({}, kMostPicksReplayed)),
      unchanged_estimate_(predict({}, kMostPicksEstimated)) {}

const RunInfo& Predictor::info() const noexcept {
    return costs_->info;
}
const Pipeline& Predictor::pipeline() const noexcept {
    return costs_->pipeline;
}
const std::optional<Pace>& Predictor::measured() const noexcept {
    return costs_->measured;
}
const std::string& Predictor::measured_scope() const noexcept {
    return costs_->measured_scope;
}
bool Predictor::leaves_out_accidents() const noexcept {
    return costs_->upsets.seconds > 0 && costs_->upsets.are_accidents;
}
std::int64_t Predictor::workers() const noexcept {
    return costs_->workers;
}
std::int64_t Predictor::data_bytes() const noexcept {
    return costs_->data_bytes;
}

std::int64_t Predictor::data_bytes(const Overrides& changes) const {
    const Pipeline pipeline = changed_pipeline(*costs_, changes);
    const Keep keep = !why_keep_is_fixed().empty()           ? costs_->keep
                      : pipeline.tiers.keep == Keep::Encoded ? Keep::Encoded
                                                             : Keep::Decoded;
    return variant_of(costs_, keep, pipeline.source.short_side)->data_bytes;
}

std::string Predictor::why_keep_is_fixed() const {
    return feedscope::why_keep_is_fixed(*costs_);
}
std::string Predictor::why_side_is_fixed() const {
    return feedscope::why_side_is_fixed(*costs_);
}

std::optional<std::int64_t> Predictor::advisable_side() const {
    if (!why_side_is_fixed().empty()) return std::nullopt;
    return least_harmless_side(costs_->pipeline, costs_->pictures->sizes());
}

std::int64_t Predictor::longest_short_side() const noexcept {
    std::int64_t longest = 0;
    for (const PictureSize& size : costs_->pictures->sizes())
        longest = std::max(longest, std::min(size.height, size.width));
    return longest;
}

Prediction Predictor::predict(const Overrides& changes) const {
    if (changes.empty()) return unchanged_;
    Prediction prediction = over(unchanged_, predict(changes, kMostPicksReplayed));
    // Reading ahead lets a short run's warm epochs beat its link, which longer ones cannot.
    constexpr double kClearlyQuicker = 1.03;
    if (!costs_->measured || (costs_->upsets.are_in_warm_epoch && costs_->upsets.are_accidents) ||
        (costs_->store && costs_->store->limit == StoreLimit::Bandwidth &&
         costs_->measured->picks_per_s > kClearlyQuicker * unchanged_.pace.picks_per_s)) {
        prediction.predicted_base = unchanged_.pace.picks_per_s;
        return prediction;
    }
    // Nothing is fetched after the change, so all of the store's upsets are gained.
    if (costs_->store && costs_->upsets.are_in_warm_epoch) {
        prediction.speedup = prediction.pace.picks_per_s / costs_->measured->picks_per_s;
        return prediction;
    }
    const auto of_a_pick = [](const Pace& pace) {
        return Duration{1 / pace.picks_per_s, pace.wait_share / pace.picks_per_s};
    };
    const Duration measured = of_a_pick(*costs_->measured);
    const bool is_other_work = prediction.limit != unchanged_.limit &&
                               (costs_->is_remote || prediction.data_bytes != unchanged_.data_bytes);
    // What slowed only some epochs, such as the first use of a queue's memory, says nothing of other
    // pictures.
    Pace anchor = *costs_->measured;
    if (prediction.data_bytes != unchanged_.data_bytes || is_other_work)
        anchor.picks_per_s =
            std::max(anchor.picks_per_s, std::min(costs_->quickest_picks_per_s, unchanged_.pace.picks_per_s));
    // Another side's work is priced by the pictures that were timed, and not by this run's.
    if (!prediction.resolution.empty())
        anchor.picks_per_s = std::min(anchor.picks_per_s, unchanged_.pace.picks_per_s);
    // A quicker step waits longer for a store, which is no slower for that.
    const bool fetches_no_more =
        costs_->store && prediction.pace.served[Tier::Source] <= unchanged_.pace.served[Tier::Source];
    const Duration time = anchored(of_a_pick(anchor), of_a_pick(unchanged_.pace), of_a_pick(prediction.pace),
                                   is_other_work || fetches_no_more);
    prediction.pace.picks_per_s = 1 / time.all;
    prediction.pace.wait_share = time.waiting / time.all;
    prediction.speedup = measured.all / time.all;
    return prediction;
}

Prediction Predictor::estimate(const Overrides& changes) const {
    return over(unchanged_estimate_, predict(changes, kMostPicksEstimated));
}

Prediction Predictor::predict(const Overrides& changes, std::int64_t most_picks) const {
    const Pipeline pipeline = changed_pipeline(*costs_, changes);
    Prediction prediction{.changes = changes};
    prediction.budget_bytes = budgets_for(*costs_, pipeline, prediction.assumptions);
    const std::shared_ptr<const CostModel> variant =
        costs_for(with_downloads(costs_, pipeline, prediction.budget_bytes[Tier::Disk]), pipeline,
                  prediction.budget_bytes);
    const CostModel& costs = *variant;
    prediction.keep = costs.keep;
    prediction.data_bytes = costs.data_bytes;
    if (const std::int64_t side = pipeline.source.short_side; side != costs.pipeline.source.short_side)
        prediction.resolution = resolution_text(costs.pipeline, costs.pictures->sizes(), side);

    const Replay replay(costs, pipeline, prediction.budget_bytes, most_picks);
    PriceList prices(costs, pipeline);
    std::vector<BatchWork> batches;
    std::vector<double> weights;
    const Replay::Outcome outcome = replay.run([&](std::int64_t epoch, std::int64_t step, const auto& picks) {
        if (epoch == 0 && step + kColdStepsSimulated < replay.steps()) return;
        batches.push_back(prices.work_for(picks, epoch > 0));
        weights.push_back(replay.weight_of(epoch));
    });
    require_known_fetches(costs, outcome.served[Tier::Source], changes.empty());
    prices.adjust_planning(batches, outcome.evicts);
    Crew crew = prices.crew();
    crew.reads_ahead =
        !costs.reads_on_demand || sets(changes, "loader.workers") || sets(changes, "loader.prefetch");
    if (costs.store) add_store(costs, pipeline, replay, crew);
    const std::vector<SimulatedStep> steps = simulate(batches, crew, autotuner_for(costs, pipeline, changes));

    const Totals totals = warm_totals(batches, weights, steps, crew);
    prediction.pace = {1e9 * totals.picks / totals.time, std::min(totals.waited / totals.time, 1.0),
                       outcome.served};
    prediction.picks_per_epoch = replay.picks_per_epoch();
    prediction.workers = steps.back().workers;
    prediction.prefetch = steps.back().depth;
    prediction.used_bytes = outcome.used_bytes;
    const bool has_model = pipeline.workload.kind != "none" || costs.has_own_model();
    prediction.limit = limit_of(totals, prices.by_stage(), prediction.workers, costs, has_model);
    for (std::string& sentence : prices.assumptions()) prediction.assumptions.push_back(std::move(sentence));
    add_assumptions(costs, pipeline, replay, prediction);
    return prediction;
}

std::vector<HitRatePoint> Predictor::hit_rates(Tier tier, const Overrides& changes) const {
    Pipeline pipeline = changed_pipeline(*costs_, changes);
    pipeline.loader.mode = LoaderMode::Streaming;
    std::vector<std::string> unheard;
    const PerTier<std::int64_t> others = budgets_for(*costs_, pipeline, unheard);
    const std::int64_t most = data_bytes(changes);
    std::vector<HitRatePoint> points;
    for (std::int64_t point = 0; point <= kCurvePoints; ++point) {
        const std::int64_t budget = point == kCurvePoints ? most : most / kCurvePoints * point;
        PerTier<std::int64_t> budgets = others;
        budgets[tier] = budget;
        const std::shared_ptr<const CostModel> costs = costs_for(costs_, pipeline, budgets);
        const PerTier<double> served = Replay(*costs, pipeline, budgets, kMostPicksEstimated).run({}).served;
        points.push_back({budget, served[tier], 1 - served[Tier::Source]});
    }
    return points;
}

}  // namespace feedscope
