#include "feedscope/session/session_edits.h"

#include "feedscope/base/error.h"
#include "feedscope/base/text.h"
#include "feedscope/session/database.h"
#include "feedscope/session/file_system.h"
#include "feedscope/session/loop_writer.h"
#include "feedscope/session/session_reader.h"
#include "feedscope/session/session_writer.h"

namespace feedscope {
namespace fs = std::filesystem;
namespace {

void update_run(const fs::path& file, const char* sql, std::string_view value) {
    if (SessionReader(file).state().is_live())
        throw SessionError("the name and notes of " + file.string() + " can change once its run has ended");
    Database(file, Database::Access::Write).execute(sql, std::string(value));
}

}  // namespace

bool is_being_written(const fs::path& file) {
    try {
        return SessionReader(file).state().is_live();
    } catch (const SessionError&) {
        return false;
    }
}

void rename_session(const fs::path& file, const std::string& name) {
    if (trimmed(name).empty()) throw SessionError("a session needs a name");
    update_run(file, "UPDATE run SET name = ?", trimmed(name));
}

void set_session_notes(const fs::path& file, const std::string& notes) {
    update_run(file, "UPDATE run SET notes = ?", notes);
}

void set_session_ending(const fs::path& file, RunStatus status, const std::string& message) {
    Database(file, Database::Access::Write)
        .execute("UPDATE state SET status = ?, message = ?", name_of(status), without_url_secrets(message));
}

void add_to_session(const fs::path& file, const LoopRecords& records) {
    if (is_on_network(file) && is_being_written(file))
        throw SessionError(file.string() +
                           " is on a network file system, and can be added to once its run has ended");
    const Database database(file, Database::Access::Write);
    FrameStore unused(0);
    database.execute("BEGIN IMMEDIATE");
    write_loop_records(database, records, unused);
    database.execute("COMMIT");
}

void delete_session(const fs::path& file) {
    if (is_being_written(file)) throw SessionError(file.string() + " is being written; stop its run first");
    std::error_code problem;
    fs::remove(file, problem);
    if (problem) throw SessionError("cannot delete " + file.string() + ": " + problem.message());
    SessionWriter::remove_logs(file);
}

}  // namespace feedscope
