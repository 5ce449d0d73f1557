#include "feedscope/analysis/trial_run.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <sstream>

#include "feedscope/base/error.h"
#include "feedscope/base/units.h"
#include "feedscope/predict/cost_model.h"
#include "feedscope/session/session_reader.h"

namespace feedscope {
namespace {

constexpr std::int64_t kFewestEpochs = 2;
constexpr double kEnoughSeconds = 30;

// A part of an epoch does not count, since its hits are not spread evenly.
std::optional<Pace> pace_of_whole_warm_epochs(const SessionReader& session) {
    std::vector<EpochRecord> epochs = session.epochs();
    std::erase_if(epochs, [whole = session.info().steps_per_epoch](const EpochRecord& epoch) {
        return epoch.steps < whole;
    });
    return measured_pace(epochs);
}

TrialRun::Outcome outcome_of(const Pace& predicted, const Pace& measured) {
    TrialRun::Outcome outcome{measured, predicted.picks_per_s / measured.picks_per_s - 1};
    for (const Tier tier : kTiers) {
        outcome.share_error =
            std::max(outcome.share_error, std::abs(predicted.served[tier] - measured.served[tier]));
    }
    return outcome;
}

}  // namespace

TrialPlan plan_trial(const Predictor& predictor, const std::filesystem::path& session,
                     const Pipeline& pipeline, const Overrides& changes) {
    const Prediction prediction = predictor.predict(changes);
    const RunInfo& info = predictor.info();
    if (!info.offers().trials)
        throw ConfigError("the loop is a script's own, so make the change there, and run it again");
    for (const Tier tier : kKeepingTiers) {
        if (prediction.budget_bytes[tier] <= std::max(info.available_bytes[tier], info.budget_bytes[tier]))
            continue;
        throw ConfigError(
            fmt::format("tiers.{} is more than the {} that was available, so it cannot be tried",
                        name_of(tier), format_bytes(info.available_bytes[tier])));
    }
    TrialPlan plan{with_overrides(pipeline, changes),
                   {info.name, session, fmt::to_string(fmt::join(changes, "\n")), prediction.pace}};
    plan.pipeline.name = std::filesystem::path(info.name).filename();
    const double enough =
        kEnoughSeconds * prediction.pace.picks_per_s / static_cast<double>(prediction.picks_per_epoch);
    const auto ran = static_cast<double>(SessionReader(session).epochs().size());
    plan.pipeline.run.epochs = std::max(static_cast<std::int64_t>(std::min(ran, enough)), kFewestEpochs);
    // Tiers that fill over many epochs serve a short trial less than they would the whole run.
    Overrides as_tried = changes;
    as_tried.push_back(fmt::format("run.epochs={}", plan.pipeline.run.epochs));
    plan.prediction.pace = predictor.predict(as_tried).pace;
    return plan;
}

Overrides TrialRun::changes() const {
    Overrides changes;
    std::istringstream lines(predicted.changes);
    for (std::string line; std::getline(lines, line);) changes.push_back(line);
    return changes;
}

std::string TrialRun::to_string() const {
    const std::string tried =
        fmt::format("This run {} {}.", is_live ? "tries" : "tried", fmt::join(changes(), ", "));
    const std::string pace = format_figure(predicted.pace.picks_per_s);
    if (!outcome) {
        return fmt::format("{} Predicted: {} samples/s. {}", tried, pace,
                           is_live ? "It is measured once a warm epoch has ended."
                                   : "It ended before a whole warm epoch, so it does not count.");
    }
    return fmt::format(
        "{} The prediction {} {}% too {}: {} samples/s against {} measured, with tier shares off by {} "
        "points.",
        tried, is_live ? "so far is" : "was", format_percent(std::abs(outcome->error)),
        outcome->error < 0 ? "low" : "high", pace, format_figure(outcome->measured.picks_per_s),
        format_percent(outcome->share_error));
}

std::optional<TrialRun> trial_of(const SessionReader& session) {
    const std::optional<PredictionRecord> predicted = session.prediction();
    if (!predicted) return std::nullopt;
    TrialRun trial{.predicted = *predicted, .is_live = session.state().is_live()};
    if (const std::optional<Pace> measured = pace_of_whole_warm_epochs(session))
        trial.outcome = outcome_of(predicted->pace, *measured);
    return trial;
}

}  // namespace feedscope
