#include "widgets/work/opening.h"

#include "feedscope/analysis/script_terms.h"
#include "feedscope/base/error.h"
#include "feedscope/base/files.h"
#include "feedscope/base/machine.h"
#include "feedscope/base/text.h"
#include "feedscope/setup/open_pipeline.h"
#include "widgets/common/theme.h"
#include "widgets/script/interpreters.h"
#include "widgets/script/script_memory.h"

namespace feedscope {
namespace fs = std::filesystem;
namespace {

// A session can be looked at even where its settings no longer parse; its text then shows why they do not.
PipelineDocument storedDocument(const fs::path& session, const RunInfo& info, const Overrides& overrides) {
    try {
        return PipelineDocument(open_pipeline(session, overrides));
    } catch (const ConfigError&) {
        if (!overrides.empty()) throw;
        return {info.pipeline, {}, fs::path(info.name).filename()};
    }
}

// Overrides cannot be written into a text that has a fault.
PipelineDocument fileDocument(const std::string& text, const fs::path& file, const Overrides& overrides) {
    return overrides.empty() ? PipelineDocument(text, file, file.stem())
                             : PipelineDocument::of_file(text, file, overrides);
}

// Data with several readings opens with just its path, so that there is a place for the key that chooses.
PipelineDocument dataDocument(const fs::path& data, const Overrides& overrides, std::string& doubt) {
    try {
        return open_document(data, overrides);
    } catch (const DataError& error) {
        if (error.reason().find("source.") == std::string::npos) throw;
        doubt = error.what();
        return PipelineDocument(with_overrides({.name = data.stem(), .source = {.path = data}}, overrides));
    }
}

ScriptForm blankForm(const std::string& script, const Host* server) {
    if (server == nullptr) return {.name = qt(script), .script = shortPath(script)};
    return {.name = qt(SshName{*server, script}.to_string()),
            .script = qt(script),
            .host = qt(server->to_string()),
            .program = programOn(*server)};
}

Opened openedScript(ScriptForm blank, const QStringList& interpreters, const Overrides& overrides) {
    blank.launcher = interpreters.value(0, "python3");
    return {.script = rememberedScript(blank.name).value_or(blank).with(overrides),
            .interpreters = interpreters};
}

}  // namespace

bool isScriptName(const fs::path& path) {
    return lower_case(path.extension().native()) == ".py";
}

Opened readToOpen(const fs::path& path, const Overrides& overrides) {
    if (SshName::is_one(path.native())) {
        const SshName name = SshName::parse(path.native());
        return openedScript(blankForm(name.path, &name.host), {}, overrides);
    }
    const fs::path named = resolve_path(path, fs::current_path());
    if (isScriptName(named) && !is_directory(named)) {
        if (!exists(named)) throw FileError("there is no script " + named.string());
        return openedScript(blankForm(named, nullptr), likelyInterpreters(named, lastInterpreter()),
                            overrides);
    }
    const fs::path file = session_to_open(named);
    Opened opened{.overrides = overrides};
    if (SessionReader::is_session(file)) {
        opened.follower = std::make_shared<OverviewFollower>(file);
        opened.overview = std::make_shared<const Overview>(opened.follower->refresh());
        opened.job = sessionsOfJob(*opened.overview, file);
        opened.document = storedDocument(file, opened.overview->info, overrides);
        // Where a session says that its script lies is not searched for programs.
        if (opened.overview->info.has_own_loop())
            opened.interpreters = likelyInterpreters({}, lastInterpreter());
    } else if (is_pipeline_file(file)) {
        opened.text = read_pipeline_text(file);
        opened.document = fileDocument(opened.text, file, overrides);
    } else {
        opened.document = dataDocument(file, overrides, opened.doubt);
    }
    return opened;
}

std::optional<ScriptForm> scriptOf(const Opened& session, const Host* server) {
    if (std::optional<ScriptForm> form = rememberedRun(session.job)) return form;
    const RunInfo& info = session.overview->info;
    if (!needs_its_script(info) || !info.script.starts_with('/')) return std::nullopt;
    ScriptForm blank = blankForm(info.script, server);
    // The same path on another machine is another script.
    if (server == nullptr && info.host != host_name())
        blank = {.name = qt(info.host + ':' + info.script), .script = qt(info.script)};
    return rememberedScript(blank.name).value_or(blank);
}

std::vector<fs::path> sessionsOfJob(const Overview& overview, const fs::path& session) {
    return overview.ranks && !overview.ranks->files.empty() ? overview.ranks->files : std::vector{session};
}

}  // namespace feedscope
