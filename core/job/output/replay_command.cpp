#include "feedscope/output/replay_command.h"

#include <fmt/format.h>

#include "feedscope/output/shell_word.h"

namespace feedscope {

std::string replay_command(const std::filesystem::path& session, const RunInfo& run, std::int64_t step) {
    const bool names_script = !run.script.empty() && run.script != "script";
    return fmt::format("python -m feedscope --replay {} --step {} {}", shell_path(session), step,
                       names_script ? shell_path(run.script) : "SCRIPT");
}

}  // namespace feedscope
