#pragma once
#include <filesystem>
#include <string>

#include "feedscope/trace/records.h"

namespace feedscope {

// For a shell, without the script's own arguments, which no session holds. It says SCRIPT for a script that
// the session does not name. Whatever the session holds, each path stays one word and is never an option.
std::string replay_command(const std::filesystem::path& session, const RunInfo& run, std::int64_t step);

}  // namespace feedscope
