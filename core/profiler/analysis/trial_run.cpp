#include "feedscope/analysis/trial_run.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <sstream>

#include "feedscope/base/error.h"
#include "feedscope/base/units.h"
#include "feedscope/history/run_figures.h"
#include "feedscope/history/warm_epochs.h"
#include "feedscope/predict/what_if.h"
#include "feedscope/session/session_reader.h"

namespace feedscope {
namespace {

constexpr std::int64_t kFewestEpochs = 2;
constexpr double kEnoughSeconds = 30;

TrialRun::Outcome outcome_of(const Pace& predicted, const RunFigures& figures) {
    const Pace& measured = figures.pace;
    TrialRun::Outcome outcome{.measured = measured,
                              .error = predicted.picks_per_s / measured.picks_per_s - 1,
                              .scope = figures.scope()};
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
        const std::string_view enough = is_watched ? "ten steps" : "a whole warm epoch";
        return fmt::format("{} Predicted: {} samples/s. {}", tried, pace,
                           is_live ? fmt::format("It is measured after {}.", enough)
                                   : fmt::format("It ended before {}, so it does not count.", enough));
    }
    return fmt::format("{} The prediction {} {}% too {}: {} samples/s against {} measured in {}{}.", tried,
                       is_live ? "so far is" : "was", format_percent(std::abs(outcome->error)),
                       outcome->error < 0 ? "low" : "high", pace,
                       format_figure(outcome->measured.picks_per_s), outcome->scope,
                       is_watched ? ""
                                  : fmt::format(", with tier shares off by {} points",
                                                format_percent(outcome->share_error)));
}

std::optional<TrialRun> trial_of(const SessionReader& session) {
    const std::optional<PredictionRecord> predicted = session.prediction();
    if (!predicted) return std::nullopt;
    const RunInfo info = session.info();
    if (info.role == "validation") return std::nullopt;
    TrialRun trial{
        .predicted = *predicted, .is_live = session.state().is_live(), .is_watched = info.is_watched()};
    const RunFigures figures = run_figures(session.epochs());
    if (figures.epochs.empty()) return trial;
    const std::int64_t steps = figures.epochs.front().steps;
    const bool counts = trial.is_watched ? steps >= kFewestTellingSteps || !figures.is_cold
                                         : !figures.is_cold && steps >= info.steps_per_epoch;
    if (counts) trial.outcome = outcome_of(predicted->pace, figures);
    if (counts && trial.is_watched) trial.outcome->share_error = 0;
    return trial;
}

}  // namespace feedscope
