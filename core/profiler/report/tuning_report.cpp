#include "feedscope/report/tuning_report.h"

#include <fmt/format.h>

#include "feedscope/report/json_text.h"

namespace feedscope {

std::string trial_line(const Trial& trial) {
    return fmt::format("{:>10} samples/s (predicted {}): {}\n", format_figure(trial.picks_per_s),
                       format_figure(trial.predicted_picks_per_s),
                       trial.changes.empty() ? "as it is" : fmt::to_string(fmt::join(trial.changes, " ")));
}

std::string tuning_text(const Tuning& tuning) {
    std::string text =
        fmt::format("{} of warm epochs took {} s", format_counted(std::ssize(tuning.trials), "trial"),
                    format_figure(tuning.seconds));
    if (tuning.samples_tried < tuning.samples) {
        text += fmt::format(", on {} of the {} with budgets in proportion",
                            format_count(static_cast<double>(tuning.samples_tried)),
                            format_counted(tuning.samples, "sample"));
    }
    text += fmt::format(". The memory limit was {}.\n", format_bytes(tuning.memory_bytes));
    if (tuning.changes().empty()) {
        text += "Nothing was clearly quicker, so the settings stay as they are.\n";
    } else {
        text += tuning.best == 0
                    ? "Nothing was clearly quicker, but the limits ask for:\n"
                    : fmt::format("Measured {} times as fast:\n", format_figure(tuning.speedup()));
        text += fmt::format("  --set {}\n", fmt::join(tuning.changes(), " --set "));
    }
    if (const auto& more = tuning.suggestion) {
        text += fmt::format("Not applied: --set {} is predicted to make that {} times as fast. {}\n",
                            more->set, format_figure(more->speedup), more->price);
    }
    return text;
}

std::string tuning_json(const Tuning& tuning, const std::string& text, const std::filesystem::path& file) {
    Json trials = Json::array();
    for (const Trial& trial : tuning.trials)
        trials.push_back({{"changes", trial.changes},
                          {"picks_per_s", trial.picks_per_s},
                          {"predicted_picks_per_s", trial.predicted_picks_per_s}});
    const auto& more = tuning.suggestion;
    return json_text(
        {{"pipeline", file.empty() ? Json() : Json(absolute(file).string())},
         {"changes", tuning.changes()},
         {"speedup", tuning.speedup()},
         {"picks_per_s", tuning.trials[tuning.best].picks_per_s},
         {"trials", trials},
         {"suggestion",
          more ? Json{{"set", more->set}, {"speedup", more->speedup}, {"price", more->price}} : Json()},
         {"samples", tuning.samples},
         {"samples_tried", tuning.samples_tried},
         {"memory_bytes", tuning.memory_bytes},
         {"seconds", tuning.seconds},
         {"text", text}});
}

}  // namespace feedscope
