#pragma once
#include <string>
#include <utility>
#include <vector>

#include "feedscope/trace/records.h"

namespace feedscope {

// Names and values, in order, as the pipeline or the script spells them.
using SettingList = std::vector<std::pair<std::string, std::string>>;

// Those of its pipeline, or else of its DataLoader.
SettingList run_settings(const RunInfo& info);
SettingList pipeline_settings(const RunInfo& info);

// "tiers.ram=1GiB" for each that `after` has otherwise. Where transforms came or went, their places have
// shifted, so they are named instead: "+color_jitter", "-normalize".
std::vector<std::string> changes_between(const SettingList& before, const SettingList& after);

}  // namespace feedscope
