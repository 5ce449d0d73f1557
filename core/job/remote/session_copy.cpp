#include "feedscope/remote/session_copy.h"

#include <fmt/format.h>

#include <fstream>

#include "feedscope/base/files.h"
#include "feedscope/base/output_file.h"
#include "feedscope/session/schema.h"
#include "feedscope/session/session_reader.h"
#include "feedscope/session/session_writer.h"

namespace feedscope {
namespace fs = std::filesystem;

SessionCopy::SessionCopy(fs::path file)
    : file_(std::move(file)), draft_(file_.string() + ".new"), exists_(SessionReader::is_session(file_)) {
    make_folder(file_.parent_path());
    labels_file_ = user_cache_folder() / "following" / (file_.filename().string() + ".labels");
    if (exists_) {
        const RunInfo info = SessionReader(file_).info();
        std::ifstream stream(labels_file_);
        for (std::size_t at = 0; const std::string& label : {info.name, info.notes}) {
            std::getline(stream, labels_[at], '\0');
            if (label != labels_[at]) own_labels_[at] = label;
            ++at;
        }
    }
    if (is_on_network(file_)) {
        const fs::path local = make_local_file();
        if (exists_) fs::copy_file(file_, local, fs::copy_options::overwrite_existing);
        database_.emplace(local, Database::Access::Write)
            .execute_script(
                "PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF; PRAGMA locking_mode = NORMAL");
        publisher_.emplace(local, file_);
    } else if (exists_) {
        open(file_);
    } else {
        SessionWriter::remove_logs(draft_);
        fs::remove(draft_);
        create_draft(draft_, file_, Readers::Owner);
        database_.emplace(draft_, Database::Access::Write);
    }
}

SessionCopy::~SessionCopy() {
    try {
        if (!exists_) {
            database_.reset();
            fs::remove(draft_);
            return;
        }
        if (!database_) return;
        database_->execute("UPDATE state SET message = ? WHERE status = ? AND message = ''",
                           std::string_view(kLastHeardOf), name_of(RunStatus::Running));
        if (publisher_) {
            publisher_->finish();
            return;
        }
        database_->set_patience(std::chrono::milliseconds(300));
        database_->execute("PRAGMA journal_mode = DELETE");
    } catch (const std::exception&) {
        // It is whole with its log beside it, and reads as no longer heard from once this process has ended.
        return;
    }
}

void SessionCopy::open(const fs::path& file) {
    database_.emplace(file, Database::Access::Write)
        .execute_script("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL");
}

std::map<std::string, TableDigest> SessionCopy::digests() const {
    std::map<std::string, TableDigest> digests;
    for (const std::string& table : tables_of(*database_)) digests[table] = digest_of(*database_, table);
    return digests;
}

bool SessionCopy::receive_changes(Wire& wire) {
    database_->execute("BEGIN IMMEDIATE");
    WireMessage message;
    try {
        while (message = wire.receive(), message.head.contains("table") || message.head.contains("schema"))
            take(message);
        if (message.head.contains("status")) take_state(message.head);
    } catch (const LinkLost&) {
        // No one reads the first copy yet, so what has crossed need not cross again.
        exists_ ? database_->roll_back() : database_->execute("COMMIT");
        throw;
    } catch (...) {
        database_->roll_back();
        throw;
    }
    database_->execute("COMMIT");
    if (!message.head.contains("status")) return false;
    show();
    return message.head.at("is_over");
}

void SessionCopy::take(const WireMessage& message) {
    if (message.head.contains("schema")) {
        database_->execute(fmt::format("PRAGMA application_id = {}", kSessionApplicationId));
        database_->execute(fmt::format("PRAGMA user_version = {}", message.head.at("format").get<int>()));
        check_schema(*database_);
        for (const nlohmann::json& part : message.head["schema"]) {
            const auto [name, sql] = part.get<std::pair<std::string, std::string>>();
            if (sql.starts_with("CREATE ") &&
                !database_->query<bool>("SELECT 1 FROM sqlite_master WHERE name = ?", name))
                database_->execute(sql);
        }
        return;
    }
    const std::string table = message.head["table"];
    for (const nlohmann::json& range : message.head.at("gone")) {
        database_->execute(fmt::format("DELETE FROM {} WHERE rowid BETWEEN ? AND ?", quoted_name(table)),
                           range.at(0).get<std::int64_t>(), range.at(1).get<std::int64_t>());
    }
    put_rows(*database_, table, message.body);
}

// Only the other machine can tell whether the writer lives. Here, this process stands in for it.
void SessionCopy::take_state(const nlohmann::json& state) {
    const WriterProcess writer = WriterProcess::follower();
    database_->execute(
        "UPDATE state SET status = ?, message = ?, updated_at = ?, writer_system = ?, writer_pid = ?, "
        "writer_started = ? WHERE status = ?",
        state.at("status").get<std::string>(), state.at("message").get<std::string>(), unix_time(),
        writer.system, writer.pid, writer.started, name_of(RunStatus::Running));
    keep_own_labels();
}

void SessionCopy::keep_own_labels() {
    const std::array before = labels_;
    for (std::size_t at = 0; const char* column : {"name", "notes"}) {
        if (own_labels_[at].empty()) {
            labels_[at] = database_->query<std::string>(fmt::format("SELECT {} FROM run", column));
        } else {
            database_->execute(fmt::format("UPDATE run SET {0} = ?1 WHERE {0} IS NOT ?1", column),
                               own_labels_[at]);
        }
        ++at;
    }
    if (labels_ != before)
        write_output(labels_file_, {.force = true}, Readers::Owner, labels_[0] + '\0' + labels_[1]);
}

void SessionCopy::show() {
    if (publisher_) {
        exists_ ? publisher_->keep_up(false) : publisher_->publish();
    } else if (!exists_) {
        open(draft_);
        database_.reset();
        SessionWriter::remove_logs(file_);
        fs::rename(draft_, file_);
        open(file_);
    }
    exists_ = true;
}

}  // namespace feedscope
