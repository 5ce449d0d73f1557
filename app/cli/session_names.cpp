#include "commands.h"
#include "feedscope/verdict/ranks.h"

namespace feedscope::cli {
namespace fs = std::filesystem;

std::vector<fs::path> sessions_named(const std::vector<std::string>& names) {
    std::vector<fs::path> sessions;
    for (const std::string& name : names) {
        if (std::error_code unknown; fs::exists(name, unknown)) {
            sessions.emplace_back(name);
        } else {
            for (fs::path& file : rank_sessions(name)) sessions.push_back(std::move(file));
        }
    }
    return sessions;
}

fs::path session_named(const std::string& name) {
    const std::vector<fs::path> sessions = sessions_named({name});
    return sessions.size() == 1 ? sessions[0] : compare_ranks(sessions).telling().file;
}

}  // namespace feedscope::cli
