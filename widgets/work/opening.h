#pragma once
#include <memory>

#include "feedscope/pages/overview/overview.h"
#include "feedscope/pipeline/pipeline_document.h"
#include "widgets/script/script_form.h"

namespace feedscope {

// All that is read from a name that the user opens.
struct Opened {
    std::optional<PipelineDocument> document;  // of anything but a script
    std::string text;                          // of a pipeline's file
    Overrides overrides;
    std::string doubt;  // how data with several readings could be read

    std::shared_ptr<OverviewFollower> follower;
    std::shared_ptr<const Overview> overview;
    std::vector<std::filesystem::path> job;  // the sessions of all ranks

    std::optional<ScriptForm> script;
    QStringList interpreters;  // for it, or for the session's script
};

// By the ending alone, so also for an ssh:// name.
bool isScriptName(const std::filesystem::path& path);

// Reads files, and runs nothing. A pipeline with a fault opens, to be mended. Throws Error.
Opened readToOpen(const std::filesystem::path& path, const Overrides& overrides);

// The command of an opened session's script: as it was run, as it was last typed, or else with no launcher,
// for the user to fill in. `server` is null unless the session is followed there.
std::optional<ScriptForm> scriptOf(const Opened& session, const Host* server);

std::vector<std::filesystem::path> sessionsOfJob(const Overview& overview,
                                                 const std::filesystem::path& session);

}  // namespace feedscope
