#include "commands.h"
#include "feedscope/base/error.h"
#include "feedscope/verdict/ranks.h"

namespace feedscope::cli {
namespace fs = std::filesystem;

FetchedNames::FetchedNames(Arguments& arguments) {
    for (const std::string& written : {arguments.output, arguments.report}) {
        if (SshName::is_one(written)) throw Error("an ssh:// name can only be read; write to a local file");
    }
    const auto fetch = [this](std::string& name) {
        if (SshName::is_one(name)) name = jobs_.emplace_back(SshName::parse(name)).name();
    };
    fetch(arguments.input);
    fetch(arguments.second_input);
    for (std::string& name : arguments.sessions) fetch(name);
}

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
