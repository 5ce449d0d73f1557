#pragma once
#include <string>
#include <string_view>
#include <vector>

#include "feedscope/chart/listing.h"
#include "feedscope/trace/records.h"

// How the pages speak of a session that a user's script recorded.
namespace feedscope {

// Whether its data is the script's own Python dataset, which nothing else can open or run.
bool needs_its_script(const RunInfo& info);
// Empty unless it needs_its_script().
std::string why_not_runnable(const RunInfo& info);

// The file's name alone, or "a script" if it has none.
std::string script_name(const RunInfo& info);
// The workload's kind, but "simulated step" for `fixed`.
std::string workload_title(const RunInfo& info);
// A watched loader's stages have PyTorch's names: "__getitem__", "Compose", "collate_fn", "pin_memory".
std::string_view stage_name(Stage stage, bool is_watched);

// The script, and the settings of its loader: names and values, a listing for each.
std::vector<Listing> script_settings(const RunInfo& info);

}  // namespace feedscope
