#include "feedscope/analysis/verdict.h"

#include <fmt/format.h>

#include <algorithm>

#include "feedscope/analysis/telling_epochs.h"
#include "feedscope/base/units.h"

namespace feedscope {
namespace {

// Waiting less than this is not worth acting on.
constexpr double kNegligibleShare = 0.05;

constexpr PerStage<std::string_view> kActivities{
    {"reading", "decoding", "augmenting", "collating", "copying to the device"}};

std::string percent(double share) {
    return share < 0.005 ? "under 1%" : fmt::format("{:.0f}%", share * 100);
}

std::string waiting_by_stage(const EpochRecord& epoch, const std::array<Stage, kStages.size()>& ranked) {
    const double total_ms = epoch.startup_wait_ms + epoch.wait_ms.sum();
    std::vector<std::string> parts;
    const auto add = [&](std::string_view name, double wait_ms) {
        if (wait_ms >= 0.005 * total_ms)
            parts.push_back(fmt::format("{} {}", name, percent(wait_ms / total_ms)));
    };
    add("start-up", epoch.startup_wait_ms);
    for (const Stage stage : ranked) add(name_of(stage), epoch.wait_ms[stage]);
    return fmt::format("Waiting in epoch {}, by stage: {}.", epoch.epoch, fmt::join(parts, ", "));
}

}  // namespace

Verdict judge(const RunInfo& info, const RunState& state, std::span<const EpochRecord> epochs) {
    epochs = telling_epochs(epochs);
    // An epoch whose every step so far followed a pause has measured nothing.
    const auto last =
        std::find_if(epochs.rbegin(), epochs.rend(), [](const auto& epoch) { return epoch.picks_per_s > 0; });
    if (last == epochs.rend()) {
        return {"startup", state.is_live() ? "Waiting for the first batch."
                                           : "The run ended before any step was measured."};
    }
    const EpochRecord& epoch = *last;
    const bool has_model = info.workload != "none";
    if (has_model && epoch.wait_share < kNegligibleShare) {
        return {"none", "The loader keeps up; the model is the limit.",
                fmt::format("In epoch {} the training loop waited for data {} of the time.", epoch.epoch,
                            percent(epoch.wait_share))};
    }

    std::array ranked = kStages;
    std::stable_sort(ranked.begin(), ranked.end(),
                     [&](Stage a, Stage b) { return epoch.wait_ms[a] > epoch.wait_ms[b]; });
    const std::string detail = waiting_by_stage(epoch, ranked);
    // The first batch always has to be waited for. It is the cause only if the steps after it are fine.
    const double steady_ms = epoch.wait_ms.sum();
    const double steady_share = epoch.wait_share * steady_ms / (steady_ms + epoch.startup_wait_ms);
    if (epoch.startup_wait_ms > steady_ms && steady_share < kNegligibleShare) {
        return {"startup",
                fmt::format(
                    "The training loop waits for data {} of the time, mostly for the first batch ({} ms).",
                    percent(epoch.wait_share), format_figure(epoch.startup_wait_ms)),
                detail};
    }

    const Stage stage = ranked.front();
    const std::string text =
        has_model
            ? fmt::format("The model waits for data {} of the time, because {} cannot keep up.",
                          percent(epoch.wait_share), kActivities[stage])
            : fmt::format("With no model to feed, the loader delivers {} picks a second, limited by {}.",
                          format_figure(epoch.picks_per_s), kActivities[stage]);
    return {std::string(name_of(stage)), text, detail};
}

}  // namespace feedscope
