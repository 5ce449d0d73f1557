#include "feedscope/analysis/diagnosis.h"

#include <fmt/format.h>

#include <algorithm>

#include "feedscope/analysis/watched_advice.h"
#include "feedscope/base/error.h"
#include "feedscope/pipeline/schema.h"
#include "feedscope/predict/setting_search.h"
#include "feedscope/verdict/slow_samples.h"
#include "feedscope/verdict/store_limit.h"

namespace feedscope {
namespace {

constexpr std::size_t kMostAdvice = 4;
// Of what was available. The rest is the model's, the page cache's and other people's.
constexpr PerTier<double> kMostAdvised{{0.95, 0.75, 0.5}};

std::string change_of(const Predictor& predictor, const Prediction& changed, const std::string& key) {
    const Prediction& own = predictor.unchanged();
    const auto move = [&](std::int64_t from, std::int64_t to, const auto& spell) {
        return fmt::format("{} {} from {} to {}", to > from ? "raise" : "lower", key, spell(from), spell(to));
    };
    for (const Tier tier : kKeepingTiers) {
        if (key.ends_with(fmt::format(".{}", name_of(tier))))
            return move(own.budget_bytes[tier], changed.budget_bytes[tier],
                        [](std::int64_t bytes) { return bytes == 0 ? "0" : format_bytes(bytes); });
    }
    const LoaderSettings& loader = predictor.pipeline().loader;
    const auto count = [](std::int64_t number) { return std::to_string(number); };
    if (key == "loader.workers" && loader.workers) return move(*loader.workers, changed.workers, count);
    if (key == "loader.prefetch" && loader.prefetch) return move(*loader.prefetch, changed.prefetch, count);
    return fmt::format("change {} from {} to {}", key,
                       key == "tiers.policy" ? name_of(predictor.pipeline().tiers.policy)
                       : key == "tiers.keep" ? name_of(predictor.pipeline().tiers.keep)
                                             : "auto",
                       changed.changes.front().substr(key.size() + 1));
}

bool misses_only_for_few_steps(const Predictor& predictor) {
    return predictor.pipeline().run.steps > 0 && predictor.unchanged().pace.served[Tier::Source] > 0.5 &&
           predictor.data_bytes() <= predictor.info().budget_bytes.sum();
}

std::vector<Advice> advice_from(const Predictor& predictor, const Verdict& verdict) {
    const RunInfo& info = predictor.info();
    PerTier<std::int64_t> most_bytes;
    for (const Tier tier : kKeepingTiers)
        most_bytes[tier] =
            static_cast<std::int64_t>(kMostAdvised[tier] * static_cast<double>(info.available_bytes[tier]));
    std::vector<Advice> advice;
    const std::int64_t most_queue_bytes = most_bytes[info.device == "cpu" ? Tier::Ram : Tier::Vram] / 4;
    for (const Knob& knob : knobs_for(predictor, most_bytes, most_queue_bytes)) {
        if (knob.key == "loader.workers" && !verdict.store.empty()) continue;
        // Filling a tier with less would speed those steps, and slow the whole epochs that they stand for.
        if (knob.key == "tiers.keep" && misses_only_for_few_steps(predictor)) continue;
        const Prediction estimate = best_turn(predictor, knob);
        if (estimate.speedup < kLeastGain) continue;
        const Prediction prediction = predictor.predict(estimate.changes);
        if (prediction.speedup < kLeastGain) continue;
        advice.push_back({prediction.changes.front(), change_of(predictor, prediction, knob.key),
                          gain_of(prediction, info.workload != "none"), prediction.speedup,
                          prediction.pace.picks_per_s, prediction.pace.wait_share});
    }
    if (const std::optional<Prediction> shrunk = shrinking_gain(predictor)) {
        const std::string& set = shrunk->changes.back();
        advice.push_back({set,
                          fmt::format("shrink the pictures to a short side of {}, which changes the pixels",
                                      set.substr(set.find('=') + 1)),
                          gain_of(*shrunk, info.workload != "none"), shrunk->speedup,
                          shrunk->pace.picks_per_s, shrunk->pace.wait_share, price_of(predictor, *shrunk)});
    }
    std::ranges::stable_sort(advice, std::greater(), &Advice::speedup);
    advice.resize(std::min(advice.size(), kMostAdvice));
    return advice;
}

// Empty if the cores sufficed.
std::string note_on_cores(const RunInfo& info, const EpochRecord& epoch, const PerTask<Cost>& costs) {
    constexpr double kNotableShare = 0.1;
    constexpr double kCoresFull = 0.7;
    Cost workers;
    for (std::size_t task = 0; task <= static_cast<std::size_t>(Task::Handover); ++task)
        workers += costs.values[task];
    // A watched loader's work is the loop's own, or else that of other processes.
    const bool is_inline = info.loads_inline();
    if (is_inline) workers = {};
    const Nanoseconds all_cpu = costs[Task::Process].cpu + (info.is_watched() ? workers.cpu : 0);
    const auto share = [](Nanoseconds part, double whole) {
        return whole > 0 ? static_cast<double>(part) / whole : 0;
    };
    const double all_cores = 1e9 * epoch.seconds * static_cast<double>(info.cpus);
    const Cost& loop = costs[Task::Loop];
    const double loop_queued = share(loop.queued, 1e9 * epoch.seconds);
    const bool computes = share(loop.cpu, 1e9 * epoch.seconds) >= kNotableShare && info.workload != "none" &&
                          info.workload != "fixed";
    if (computes && loop_queued >= kNotableShare && share(workers.cpu, all_cores) >= kNotableShare) {
        return fmt::format(
            "The workers fight the model for {}: they take {} of them, and the training loop stands ready "
            "without one {} of the time.",
            format_counted(info.cpus, "core"), rough_percent(share(workers.cpu, all_cores)),
            rough_percent(loop_queued));
    }
    const double queued = share(workers.queued + loop.queued, all_cores);
    if (const double used = share(all_cpu, all_cores); info.ranks_on_host == 1 && used < kCoresFull &&
                                                       queued > 2 * kNotableShare &&
                                                       epoch.workers <= info.cpus) {
        return fmt::format(
            "Other programs seem to take cores: this run got {} of {}, though its threads stood ready "
            "without one.{}",
            rough_percent(used), format_counted(info.cpus, "core"),
            info.is_watched() ? "" : " Predictions are for a machine that it has to itself.");
    }
    return {};
}

// Why there is no advice, or what to expect without any.
std::string note_on_outlook(const Predictor& predictor, const Verdict& verdict) {
    const Prediction& own = predictor.unchanged();
    if (!predictor.measured() && own.pace.served[Tier::Source] < 0.95) {
        return fmt::format(
            "This first epoch fills the tiers. {} predicted to run at {} samples a second, limited by {}.",
            predictor.pipeline().run.epochs > 2 ? "Later ones are" : "The next is",
            format_figure(own.pace.picks_per_s), own.limit);
    }
    if (!verdict.advice.empty() || verdict.cause == "none" || verdict.cause == "startup") return {};
    if (!verdict.store.empty() && predictor.leaves_out_accidents()) {
        return fmt::format(
            "If the store does not stall again, warm epochs are predicted to run at {} samples a second, "
            "limited by {}.",
            format_figure(own.pace.picks_per_s), own.limit);
    }
    if (misses_only_for_few_steps(predictor))
        return "The data fits in the tiers, but under run.steps most samples are read for the first time.";
    if (!verdict.store.empty())
        return fmt::format("No one change of a setting is predicted to gain 5%. {}",
                           remedy_for(store_limit(verdict)));
    const std::string_view remedy =
        verdict.cause == "transform"
            ? "fewer or cheaper transforms, a smaller source.short_side, or more cores"
        : verdict.cause == "decode"
            ? "smaller files, source.short_side so that the data fits a tier, or more cores"
        : verdict.cause == "read" ? "quicker storage, or room for the data in a tier"
                                  : "smaller rows, or larger batches";
    return fmt::format("No one change of budgets, workers or prefetch is predicted to gain 5%. It takes {}.",
                       remedy);
}

// What the advice of a larger pool rests on; empty without any.
std::string note_on_pool(const RunInfo& info, const std::vector<Advice>& advice) {
    const auto is_of_the_pool = [](const Advice& each) { return each.set.starts_with("tiers.vram="); };
    if (info.model_peak_bytes == 0 || std::ranges::none_of(advice, is_of_the_pool)) return {};
    return fmt::format(
        "At its peak so far, the model (with anything else on the card) took {} of {}. That leaves {} for "
        "tiers.vram, after the batches in flight and some headroom.",
        format_bytes(info.model_peak_bytes), format_bytes(info.device_memory_bytes),
        format_bytes(info.available_bytes[Tier::Vram]));
}

// For a Python dataset that Feedscope cannot see into, more threads and tiers are for the user to allow.
std::string note_on_dataset(const SessionReader& session, Verdict& verdict) {
    const std::vector<Decision> decisions = session.decisions();
    const auto found = std::ranges::find(decisions, "dataset", &Decision::topic);
    if (found == decisions.end() || verdict.cause == "none") return {};
    constexpr std::string_view kThreads =
        "Pass workers=1 to have it read ahead while your loop runs, or workers=4 if it is also thread-safe";
    if (found->choice != "random") {
        return fmt::format(
            "Feedscope cannot see what the dataset's __getitem__ does, so threads and tiers are yours to "
            "allow. {}; and ram=\"auto\" if it always gives the same for an index.",
            kThreads);
    }
    std::erase_if(verdict.advice, [](const Advice& each) { return each.set.starts_with("tiers."); });
    return fmt::format(
        "The dataset's __getitem__ draws random numbers, so no tier may keep its samples until that is moved "
        "to "
        "the Loader's transform. {}.",
        kThreads);
}

void advise_on_pipeline(const SessionReader& session, Verdict& verdict) {
    try {
        const Predictor predictor(session);
        if (verdict.cause == "startup" && predictor.pipeline().loader.mode == LoaderMode::Resident)
            verdict.notes.emplace_back(
                R"(loader.mode "resident" loads all the data before the first batch; "auto" loads it as the first epoch goes.)");
        verdict.advice = advice_from(predictor, verdict);
        verdict.notes.push_back(note_on_dataset(session, verdict));
        verdict.notes.push_back(note_on_pool(predictor.info(), verdict.advice));
        verdict.notes.push_back(note_on_outlook(predictor, verdict));
    } catch (const Error& error) {
        if (!session.state().is_live())
            verdict.notes.push_back(fmt::format("There is no advice: {}.", error.what()));
    }
}

}  // namespace

std::string gain_of(const Prediction& prediction, bool has_model) {
    const double speedup = prediction.speedup;
    const double factor = std::max(speedup, 1 / speedup);
    const std::string change = factor < 1.005 ? "no change"
                                              : fmt::format("{:.{}f}× {}", factor,
                                                            factor < 1.2  ? 2
                                                            : factor < 10 ? 1
                                                                          : 0,
                                                            speedup > 1 ? "faster" : "slower");
    const std::optional<double>& base = prediction.predicted_base;
    return fmt::format("{}, {} samples/s{}{}", change, format_figure(prediction.pace.picks_per_s),
                       base ? fmt::format(" against a predicted {}", format_figure(*base)) : "",
                       has_model ? ", waiting " + rough_percent(prediction.pace.wait_share) : "");
}

Verdict diagnose(const SessionReader& session) {
    const RunInfo info = session.info();
    const std::vector<EpochRecord> epochs = session.epochs();
    Verdict verdict = judge(session, info, session.state(), epochs);
    const EpochRecord* const epoch = judged_epoch(epochs);
    if (epoch == nullptr) return verdict;

    verdict.notes = {note_on_slow_samples(session, info, *epoch),
                     note_on_cores(info, *epoch, session.costs(epoch->epoch, epoch->epoch + 1))};
    if (info.is_watched()) {
        advise_on_dataloader(session, epochs, *epoch, verdict);
    } else {
        advise_on_pipeline(session, verdict);
    }
    for (std::string& note : notes_on_loop(info, *epoch, LoopFollower().refresh_but_curves(session)))
        verdict.notes.push_back(std::move(note));
    std::erase(verdict.notes, "");
    return verdict;
}

}  // namespace feedscope
