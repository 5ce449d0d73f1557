#include "feedscope/setup/tune.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "feedscope/autotune/autotuner.h"
#include "feedscope/base/error.h"
#include "feedscope/predict/cost_model.h"
#include "feedscope/predict/setting_search.h"
#include "feedscope/setup/trial_runner.h"
#include "feedscope/store/give_up.h"

namespace feedscope {
namespace {

// A trial's first epoch takes about this long with the settings as they were, and so do all its warm ones.
constexpr double kTrialSeconds = 0.8;
constexpr std::int64_t kFewestTrialSteps = 12;
constexpr std::int64_t kMostEpochs = 200;
// A later trial must win by more than chance.
constexpr double kClearlyQuicker = 1.04;

struct Limits {
    PerTier<std::int64_t> tiers;
    std::int64_t queue_bytes = 0;
    std::int64_t deepest = 0;
};

Limits limits_for(const TuneRequest& request, const RunInfo& info) {
    const TierSettings& own = request.pipeline.tiers;
    const auto larger = [&](Tier tier, const Budget& a, const Budget& b) {
        return std::max(a.resolve(info.available_bytes[tier]), b.resolve(info.available_bytes[tier]));
    };
    const TierSettings usual;
    const std::int64_t batch_bytes = std::max<std::int64_t>(info.batch_size * info.row_bytes, 1);
    Limits limits{{{larger(Tier::Vram, own.vram, usual.vram), larger(Tier::Ram, own.ram, usual.ram),
                    larger(Tier::Disk, own.disk, usual.disk)}}};
    const Autotuner free(LoaderSettings(), {info.cpus, batch_bytes, info.available_bytes[Tier::Ram]});
    limits.queue_bytes = std::max(free.deepest(), request.pipeline.loader.prefetch.value_or(0)) * batch_bytes;
    if (request.disk) limits.tiers[Tier::Disk] = request.disk->resolve(info.available_bytes[Tier::Disk]);
    if (request.memory) {
        const std::int64_t memory = request.memory->resolve(info.available_bytes[Tier::Ram]);
        if (memory < batch_bytes) {
            throw ConfigError(fmt::format("one batch takes {}, which is more than the {} of --memory",
                                          format_bytes(batch_bytes), format_bytes(memory)));
        }
        limits.queue_bytes =
            std::clamp(std::min(limits.queue_bytes, memory / 4), std::min(2 * batch_bytes, memory), memory) /
            batch_bytes * batch_bytes;
        limits.tiers[Tier::Ram] = memory - limits.queue_bytes;
    }
    limits.deepest = limits.queue_bytes / batch_bytes;
    return limits;
}

std::string key_of(const std::string& change) {
    return change.substr(0, change.find('='));
}

Overrides without(Overrides changes, const std::string& key) {
    std::erase_if(changes, [&](const std::string& change) { return key_of(change) == key; });
    return changes;
}

Overrides joined(Overrides changes, const Overrides& later) {
    for (const std::string& change : later) {
        changes = without(std::move(changes), key_of(change));
        changes.push_back(change);
    }
    return changes;
}

class Tuner {
public:
    Tuner(const TuneRequest& request, const RunControl& control)
        : request_(request), control_(control), runner_(request.pipeline.source, control) {}

    std::optional<Tuning> run() {
        const Nanoseconds start = now();
        Pipeline probed = request_.pipeline;
        // Until the limits are known, the probe keeps well within any.
        if (request_.memory) probed = with_overrides(probed, {"tiers.ram=0", "loader.prefetch=1"});
        if (request_.disk) probed.tiers.disk = *request_.disk;
        const std::filesystem::path probe = runner_.probe(probed);
        if (control_.stopped()) return std::nullopt;
        const Predictor predictor{SessionReader(probe)};
        plan_trials(predictor, SessionReader(probe).epochs().front().picks_per_s);

        try_out(predictor, {});
        const Overrides best = search(predictor);
        try_out(predictor, best);
        for (const Overrides& other : neighbours_of(predictor, best)) try_out(predictor, other);
        if (control_.stopped()) return std::nullopt;
        if (const std::optional<Prediction> shrunk = shrinking_gain(predictor, in_full(tuning_.changes())))
            tuning_.suggestion = {shrunk->changes.back(), shrunk->speedup, price_of(predictor, *shrunk)};
        tuning_.seconds = to_seconds(now() - start);
        return tuning_;
    }

private:
    void plan_trials(const Predictor& predictor, double cold_picks_per_s) {
        const RunInfo& info = predictor.info();
        const Pipeline& own = request_.pipeline;
        limits_ = limits_for(request_, info);
        const Autotuner autotuner(own.loader,
                                  {info.cpus, std::max<std::int64_t>(info.batch_size * info.row_bytes, 1),
                                   info.available_bytes[Tier::Ram]});
        if (autotuner.deepest() > limits_.deepest)
            forced_.push_back(fmt::format("loader.prefetch={}", limits_.deepest));
        for (const auto& [tier, budget] :
             {std::pair(Tier::Ram, own.tiers.ram), std::pair(Tier::Disk, own.tiers.disk)}) {
            if (budget.resolve(info.available_bytes[tier]) > limits_.tiers[tier])
                forced_.push_back(fmt::format("tiers.{}={}", name_of(tier),
                                              budget_within(limits_.tiers[tier]).to_string()));
        }
        if (own.loader.mode == LoaderMode::Resident && info.device == "cpu" &&
            limits_.tiers[Tier::Ram] < predictor.data_bytes())
            forced_.emplace_back("loader.mode=auto");
        as_given_ = {
            "tiers.ram=" + own.tiers.ram.to_string(), "tiers.disk=" + own.tiers.disk.to_string(),
            "loader.prefetch=" + (own.loader.prefetch ? std::to_string(*own.loader.prefetch) : "auto")};

        const double picks = std::max(kTrialSeconds * cold_picks_per_s,
                                      static_cast<double>(kFewestTrialSteps * info.batch_size));
        scale_ = std::min(picks / static_cast<double>(predictor.unchanged().picks_per_epoch), 1.0);
        tuning_.samples = runner_.samples();
        tuning_.samples_tried = shrunk(tuning_.samples);
        tuning_.memory_bytes = limits_.tiers[Tier::Ram] + limits_.queue_bytes;
    }

    std::int64_t shrunk(std::int64_t amount) const {
        return static_cast<std::int64_t>(std::ceil(static_cast<double>(amount) * scale_));
    }

    // The probe's settings are not quite the user's.
    Overrides in_full(const Overrides& changes) const { return joined(joined(as_given_, forced_), changes); }

    // It starts from plenty of everything, since one shortage hides the gain from ending another.
    Overrides search(const Predictor& predictor) const {
        std::vector<Knob> knobs = knobs_for(predictor, limits_.tiers, limits_.queue_bytes);
        Overrides changes;
        for (Knob& knob : knobs) {
            const bool is_count = knob.key.starts_with("loader.");
            const bool is_amount = knob.key != "tiers.policy" && knob.key != "tiers.keep";
            changes.push_back(knob.key + "=" + (is_amount ? knob.values.back() : knob.values.front()));
            if (knob.key == "loader.workers" || (is_count && !request_.memory))
                knob.values.insert(knob.values.begin(), "auto");
        }
        for (const Knob& knob : knobs) {
            if (knob.values.size() > 1)
                changes = joined(changes, {best_turn(predictor, knob, in_full(changes)).changes.back()});
        }
        for (auto knob = knobs.rbegin(); knob != knobs.rend(); ++knob) {
            if (const Overrides fewer = without(changes, knob->key); is_as_quick(predictor, fewer, changes))
                changes = fewer;
        }
        return changes;
    }

    // In the first epoch too, which is like one without tiers.
    bool is_as_quick(const Predictor& predictor, const Overrides& fewer, const Overrides& changes) const {
        const auto keeps_up = [&](const Overrides& also) {
            const auto pace = [&](const Overrides& each) {
                return predictor.estimate(joined(in_full(each), also)).speedup;
            };
            return pace(fewer) >= kAboutAsQuick * pace(changes);
        };
        return keeps_up({}) && keeps_up({"tiers.vram=0", "tiers.ram=0", "tiers.disk=0"});
    }

    // Predictions are weakest on what more threads do to storage and to each other.
    std::vector<Overrides> neighbours_of(const Predictor& predictor, const Overrides& best) const {
        const Prediction prediction = predictor.estimate(in_full(best));
        std::vector<Overrides> others;
        for (const std::int64_t workers : {prediction.workers / 2, 2 * prediction.workers}) {
            const Overrides other = joined(best, {fmt::format("loader.workers={}", workers)});
            if (workers >= 1 && workers <= kMostWorkersTried &&
                predictor.estimate(in_full(other)).speedup > 0.75 * prediction.speedup)
                others.push_back(other);
        }
        return others;
    }

    void try_out(const Predictor& predictor, const Overrides& changes) {
        Trial trial{joined(forced_, changes)};
        if (control_.stopped() || std::ranges::count(tuning_.trials, trial.changes, &Trial::changes) > 0)
            return;
        const Prediction prediction = predictor.estimate(in_full(changes));
        trial.predicted_picks_per_s = prediction.pace.picks_per_s;

        Pipeline pipeline = with_overrides(request_.pipeline, trial.changes);
        TierSettings& tiers = pipeline.tiers;
        for (const auto& [tier, budget] :
             {std::pair(Tier::Vram, &tiers.vram), std::pair(Tier::Ram, &tiers.ram),
              std::pair(Tier::Disk, &tiers.disk)})
            *budget = Budget::bytes(shrunk(prediction.budget_bytes[tier]));
        if (scale_ < 1 && pipeline.loader.mode == LoaderMode::Resident)
            pipeline.loader.mode = LoaderMode::Auto;
        pipeline.run.steps = shrunk(pipeline.run.steps);
        const double epoch_seconds =
            static_cast<double>(shrunk(prediction.picks_per_epoch)) / trial.predicted_picks_per_s;
        pipeline.run.epochs =
            1 + std::clamp<std::int64_t>(std::llround(kTrialSeconds / epoch_seconds), 1, kMostEpochs);

        const std::optional<Pace> pace =
            measured_pace(SessionReader(runner_.run(pipeline, tuning_.samples_tried)));
        if (control_.stopped()) return;
        if (!pace) throw Error("a trial ended before its second epoch; run the pipeline to see why");
        trial.picks_per_s = pace->picks_per_s;
        tuning_.trials.push_back(trial);
        if (trial.picks_per_s > kClearlyQuicker * tuning_.trials[tuning_.best].picks_per_s)
            tuning_.best = tuning_.trials.size() - 1;
        if (request_.on_trial) request_.on_trial(trial);
    }

    const TuneRequest& request_;
    const RunControl& control_;
    const TrialRunner runner_;
    Limits limits_;
    Overrides as_given_;
    Overrides forced_;  // by the limits
    double scale_ = 1;
    Tuning tuning_;
};

}  // namespace

std::optional<Tuning> tune(const TuneRequest& request, const RunControl& control) {
    const GiveUp give_up([&] { return control.stopped(); });
    try {
        return Tuner(request, control).run();
    } catch (const GaveUp&) {
        return std::nullopt;
    }
}

}  // namespace feedscope
