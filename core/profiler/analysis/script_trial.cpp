#include "feedscope/analysis/script_trial.h"

#include <algorithm>

#include "feedscope/base/error.h"
#include "feedscope/history/warm_epochs.h"
#include "feedscope/session/session_reader.h"

namespace feedscope {

// Whole epochs where they fit, since workers start once in each. Two at least, if two fit in twice the time:
// the first is not warm.
ScriptTrialPlan plan_script_trial(const std::filesystem::path& session, const Advice& advice) {
    constexpr double kWantedSeconds = 30;
    const SessionReader reader(session);
    const RunInfo info = reader.info();
    const std::vector<EpochRecord> epochs = reader.epochs();
    const EpochRecord* judged = judged_epoch(epochs);
    if (judged == nullptr)
        throw SessionError(session.string() + " has measured nothing to compare a trial with");

    const double step_s =
        static_cast<double>(judged->served.sum()) / static_cast<double>(judged->steps) / advice.picks_per_s;
    const std::int64_t ran = epochs.back().first_step + epochs.back().steps;
    const std::int64_t epoch = std::max(longest_epoch(epochs), info.steps_per_epoch);
    const auto fit = static_cast<std::int64_t>(std::min(kWantedSeconds / step_s, static_cast<double>(ran)));
    const bool needs_two = advice.set.starts_with("persistent_workers") ||
                           (ran > epoch && static_cast<double>(epoch) * step_s <= kWantedSeconds);
    const std::int64_t steps =
        needs_two ? std::max<std::int64_t>(fit / epoch, 2) * epoch : std::max(fit, 2 * kFewestTellingSteps);
    return {steps,
            static_cast<double>(steps) * step_s,
            {info.name, session, advice.set, {advice.picks_per_s, advice.wait_share}}};
}

}  // namespace feedscope
