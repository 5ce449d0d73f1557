#pragma once
#include <filesystem>
#include <string>

#include "feedscope/analysis/summary.h"

namespace feedscope {

// One object, as docs/commands.md describes it. Scripts read it: keys may be added, never renamed.
std::string summary_json(const Summary& summary, const std::filesystem::path& session);

}  // namespace feedscope
