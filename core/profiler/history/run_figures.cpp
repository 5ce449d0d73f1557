#include "feedscope/history/run_figures.h"

#include <fmt/format.h>

#include <algorithm>

#include "feedscope/base/units.h"
#include "feedscope/history/warm_epochs.h"

namespace feedscope {

std::string RunFigures::scope() const {
    if (epochs.empty()) return {};
    if (epochs.size() == 1) return fmt::format("epoch {}", epochs.front().epoch);
    return fmt::format("epochs {} to {}", epochs.front().epoch, epochs.back().epoch);
}

RunFigures run_figures(std::span<const EpochRecord> epochs) {
    RunFigures figures{{epochs.begin(), epochs.end()}};
    std::vector<EpochRecord>& counted = figures.epochs;
    const std::int64_t longest = longest_epoch(epochs);
    std::erase_if(counted, [&](const EpochRecord& epoch) {
        return epoch.picks_per_s <= 0 || is_glance(epoch, longest);
    });
    if (counted.empty()) return figures;
    const auto is_cold = [&](const EpochRecord& epoch) { return epoch.first_step < longest; };
    figures.is_cold = std::ranges::all_of(counted, is_cold);
    if (!figures.is_cold) std::erase_if(counted, is_cold);
    if (counted.size() > 1 && counted.back().steps < counted[counted.size() - 2].steps) counted.pop_back();

    Pace& pace = figures.pace;
    double seconds = 0;
    for (const EpochRecord& epoch : counted) {
        const double own = static_cast<double>(epoch.picks()) / epoch.picks_per_s;
        seconds += own;
        pace.wait_share += epoch.wait_share * own;
        for (const Tier tier : kTiers) pace.served[tier] += static_cast<double>(epoch.served[tier]);
    }
    if (seconds <= 0) return {};
    const double picks = pace.served.sum();
    pace.picks_per_s = picks / seconds;
    pace.wait_share /= seconds;
    for (double& share : pace.served.values) share /= picks;
    return figures;
}

std::int64_t workers_now(const RunInfo& info, std::span<const EpochRecord> epochs) {
    const auto latest = std::ranges::max_element(epochs, {}, &EpochRecord::first_step);
    const bool is_known = !info.is_watched() && latest != epochs.end() && latest->workers > 0;
    return is_known ? latest->workers : info.worker_count();
}

std::string workers_text(const RunInfo& info, std::span<const EpochRecord> epochs) {
    const std::int64_t workers = workers_now(info, epochs);
    return format_counted(workers, "worker") +
           (workers < info.worker_count() ? fmt::format(" ({} at the peak)", info.worker_count()) : "");
}

}  // namespace feedscope
