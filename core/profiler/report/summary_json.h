#pragma once
#include <filesystem>
#include <string>

#include "feedscope/analysis/summary.h"

namespace feedscope {

// One object, as docs/json.md describes it. Scripts read it: keys may be added, never renamed.
// `session` is the summary's file; that of a job knows its own.
std::string summary_json(const Summary& summary, const std::filesystem::path& session);

}  // namespace feedscope
