#include "feedscope/session/snapshot.h"

#include <fmt/format.h>
#include <unistd.h>

#include "feedscope/base/error.h"
#include "feedscope/base/files.h"
#include "feedscope/session/database.h"
#include "feedscope/session/publisher.h"
#include "feedscope/session/session_reader.h"
#include "feedscope/session/session_writer.h"

namespace feedscope {
namespace fs = std::filesystem;

void snapshot_session(const fs::path& session, const fs::path& file, const OutputRules& rules) {
    // The copy cannot ask later whether the writer lived, so the answer goes with it.
    const RunState state = SessionReader(session).state();
    std::error_code ignored;
    refuse_input(file, {.inputs = {session}});
    refuse_input(file, rules);
    SessionWriter::check_target(file, rules.force);
    make_folder(file.parent_path());

    const bool is_remote = is_on_network(file);
    const std::string draft = is_remote ? absolute(make_local_file()).string()
                                        : fmt::format("{}.{}.new", absolute(file).string(), getpid());
    const std::string message = state.is_live() ? "still going when this snapshot was taken" : state.message;
    create_draft(draft, is_remote ? "" : file, Readers::Owner);
    try {
        Database(session, Database::Access::Read).execute("VACUUM INTO ?", draft);
        Database(draft, Database::Access::Write)
            .execute("UPDATE state SET status = ?, message = ? WHERE status = ?", name_of(state.status),
                     message, name_of(RunStatus::Running));
        SessionWriter::remove_logs(file);
        if (is_remote) return Publisher(draft, file).finish();
        fs::rename(draft, file);
    } catch (...) {
        fs::remove(draft, ignored);
        throw;
    }
}

}  // namespace feedscope
