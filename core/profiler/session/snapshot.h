#pragma once
#include <filesystem>

#include "feedscope/base/output_file.h"

namespace feedscope {

// Writes a consistent copy of a session, finished or still being written, as one file. A copy of a running
// session keeps that status, with a message that says it is a snapshot. `file` appears only once it is whole.
// Throws SessionError or FileError.
void snapshot_session(const std::filesystem::path& session, const std::filesystem::path& file,
                      const OutputRules& rules);

}  // namespace feedscope
