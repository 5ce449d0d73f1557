#include "feedscope/pages/compare/run_settings.h"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "feedscope/verdict/loop_figures.h"

namespace feedscope {
namespace {

std::string unquoted(std::string value) {
    std::erase_if(value, [](char letter) { return letter == '"' || letter == '\''; });
    return value;
}

std::vector<std::string> transforms_in(const SettingList& settings) {
    std::vector<std::string> names;
    for (const auto& [name, value] : settings) {
        if (name.starts_with("transform.") && name.ends_with(".op")) names.push_back(unquoted(value));
    }
    return names;
}

}  // namespace

// A session's pipeline is as to_toml() writes it: a line for each table and each key. Reading it as text
// serves those of any release, and those of a C++ dataset, which name no source.
SettingList pipeline_settings(const RunInfo& info) {
    SettingList settings;
    std::istringstream lines(info.pipeline);
    std::string table;
    int steps = 0;
    for (std::string line; std::getline(lines, line);) {
        if (line.starts_with('['))
            table = line == "[[transform]]" ? fmt::format("transform.{}", steps++)
                                            : line.substr(1, line.size() - 2);
        if (const std::size_t equals = line.find(" = "); equals != std::string::npos)
            settings.emplace_back((table.empty() ? "" : table + ".") + line.substr(0, equals),
                                  line.substr(equals + 3));
    }
    return settings;
}

SettingList run_settings(const RunInfo& info) {
    return info.offers().pipeline ? pipeline_settings(info) : dataloader_settings(info);
}

std::vector<std::string> changes_between(const SettingList& before, const SettingList& after) {
    std::vector<std::string> changes;
    std::vector<std::string> gone = transforms_in(before);
    const std::vector<std::string> transforms = transforms_in(after);
    const bool are_alike = gone == transforms;
    for (const std::string& name : transforms) {
        if (const auto kept = std::ranges::find(gone, name); kept != gone.end()) {
            gone.erase(kept);
        } else {
            changes.push_back("+" + name);
        }
    }
    for (const std::string& name : gone) changes.push_back("-" + name);
    if (!are_alike && changes.empty()) changes.emplace_back("reordered");
    // Without workers these two are None, and with them they have defaults.
    const std::pair<std::string, std::string> no_workers("num_workers", "0");
    const bool follows_workers =
        std::ranges::count(before, no_workers) != std::ranges::count(after, no_workers);
    for (const auto& setting : after) {
        const auto& [name, value] = setting;
        if (follows_workers && ((name == "prefetch_factor" && (value == "None" || value == "2")) ||
                                (name == "multiprocessing_context" && (value == "None" || value == "fork"))))
            continue;
        if (std::ranges::count(before, setting) == 0 &&
            (are_alike || !setting.first.starts_with("transform.")))
            changes.push_back(setting.first + "=" + unquoted(setting.second));
    }
    return changes;
}

}  // namespace feedscope
