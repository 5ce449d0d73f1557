#include "feedscope/pages/what_if/prediction_record.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "feedscope/base/units.h"
#include "feedscope/pages/overview/overview.h"

namespace feedscope {
namespace {

// Of an even count, the mean of the middle two: the lower one would flatter a short record.
double median(std::vector<double> values) {
    std::sort(values.begin(), values.end());
    return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

bool is_of_dataloader(const TrialRun& trial) {
    return trial.is_watched || trial.predicted.changes == "loader=feedscope";
}

std::vector<Cell> cells_of(const SessionEntry& entry, const TrialRun& trial, double now) {
    std::vector<Cell> cells{{entry.when(now), Ink::Secondary},
                            {entry.name},
                            {fmt::to_string(fmt::join(trial.changes(), ", "))},
                            {format_figure(trial.predicted.pace.picks_per_s)}};
    if (trial.is_live || !trial.outcome) {
        cells.push_back({trial.is_live      ? "running"
                         : trial.is_watched ? "too short"
                                            : "no warm epoch",
                         Ink::Secondary});
        return cells;
    }
    cells.push_back({format_figure(trial.outcome->measured.picks_per_s)});
    cells.push_back({fmt::format("{:+.1f}%", 100 * trial.outcome->error)});
    if (!is_of_dataloader(trial)) cells.push_back({format_percent(trial.outcome->share_error) + " pts"});
    return cells;
}

}  // namespace

PastPredictions past_predictions(const std::vector<SessionEntry>& entries, const std::filesystem::path& open,
                                 double now, bool is_open_watched) {
    const auto own = std::ranges::find(entries, open, &SessionEntry::file);
    const bool lists_dataloaders =
        is_open_watched || (own != entries.end() && own->trial && is_of_dataloader(*own->trial));
    PastPredictions past{{.heading = {"Past predictions"},
                          .why_empty = "None has been tried yet. Try it runs a change, and records here how "
                                       "far off its prediction was.",
                          .columns = {{"When", 122},
                                      {"Session", 110},
                                      {"Changes"},
                                      {"Predicted", 76, true},
                                      {"Measured", 102, true},
                                      {"Error", 62, true},
                                      {"Tier shares", 80, true}}}};
    if (lists_dataloaders) past.listing.columns.pop_back();
    std::vector<double> errors;
    std::vector<double> share_errors;
    for (const SessionEntry& entry : entries) {
        if (!entry.trial || is_of_dataloader(*entry.trial) != lists_dataloaders) continue;
        const TrialRun& trial = *entry.trial;
        past.listing.rows.push_back({.cells = cells_of(entry, trial, now), .strong = entry.file == open});
        past.sessions.push_back(entry.file);
        if (trial.is_live || !trial.outcome) continue;
        errors.push_back(std::abs(trial.outcome->error));
        if (!is_of_dataloader(trial)) share_errors.push_back(trial.outcome->share_error);
    }
    if (errors.empty()) return past;
    std::string& caption = past.listing.heading.caption;
    caption = fmt::format("samples/s · median error over {}: {}% in throughput",
                          format_counted(std::ssize(errors), "trial"), format_percent(median(errors)));
    if (!share_errors.empty())
        caption += fmt::format(", {} points in tier shares", format_percent(median(share_errors)));
    return past;
}

}  // namespace feedscope
