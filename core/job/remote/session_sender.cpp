#include "feedscope/remote/session_sender.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include "feedscope/base/thread_time.h"
#include "feedscope/base/units.h"
#include "feedscope/session/file_system.h"
#include "feedscope/session/session_reader.h"

namespace feedscope {
namespace {

constexpr Nanoseconds kRestPerReading = 100;
constexpr std::size_t kMessageBytes = 256 * kKiB;
constexpr Nanoseconds kLongestQuiet = 1'000'000'000;

struct FileSignature {
    std::string inode;
    std::string whole;  // empty while the file is too fresh for its date to tell a change
};

FileSignature signature_of(const std::string& file) {
    constexpr double kDateStepSeconds = 2;
    struct stat main {};
    struct stat log {};
    stat(file.c_str(), &main);
    stat((file + "-wal").c_str(), &log);
    const auto changed = static_cast<double>(std::max(main.st_ctime, log.st_size > 0 ? log.st_mtime : 0));
    return {std::to_string(main.st_ino),
            std::abs(unix_time() - changed) < kDateStepSeconds
                ? ""
                : fmt::format("{} {} {} {}", main.st_ino, changed, main.st_size, log.st_size)};
}

// Collects one table's changes into messages. A long search sends empty ones, as signs of life.
class ChangeBatch {
public:
    ChangeBatch(Wire& wire, const std::string& table) : wire_(wire), table_(table) {}

    void remove(std::int64_t first, std::int64_t last) { gone_.emplace_back(first, last); }
    void add(const std::string& packed) { rows_ += packed; }

    void send_if_due() {
        if (rows_.size() >= kMessageBytes || now() - sent_at_ > kLongestQuiet) send();
    }
    void finish() {
        if (!rows_.empty() || !gone_.empty()) send();
    }

private:
    void send() {
        wire_.send({{"table", table_}, {"gone", std::exchange(gone_, {})}}, std::exchange(rows_, {}));
        sent_at_ = now();
    }

    Wire& wire_;
    const std::string& table_;
    std::vector<std::pair<std::int64_t, std::int64_t>> gone_;
    std::string rows_;
    Nanoseconds sent_at_ = now();
};

}  // namespace

bool SessionSender::send_changes(Wire& wire) {
    const FileSignature signature = signature_of(file_);
    RunState state;
    std::optional<Database> database;
    try {
        // First, since rows that are read after an end are final.
        state = SessionReader(file_).state();
        database.emplace(file_, Database::Access::Read).execute("BEGIN");
        if (database->query<double>("SELECT started_at FROM run") != started_at_) database.reset();
    } catch (const SessionError&) {
        if (std::error_code unknown; exists(file_, unknown)) throw;
        database.reset();
    }
    if (!database) {
        wire.send({{"is_replaced", true}});
        return false;
    }

    const bool is_over = !state.is_live() || database->query<std::string>("SELECT status FROM state") !=
                                                 name_of(RunStatus::Running);
    if (tables_.empty()) send_schema(*database, wire);
    if (signature.whole.empty() || signature.whole != level_at_) {
        // A publisher's every copy is a new file, with the same rows as the last.
        const bool is_rewritten =
            std::exchange(inode_, signature.inode) != signature.inode && !is_on_network(file_);
        for (auto& [name, table] : tables_) {
            if (digests_.contains(name)) settle_digest(*database, name, wire);
            send_table(*database, name, is_over || is_rewritten || now() >= table.next_reading, wire);
        }
        level_at_ = is_over ? signature.whole : "";
    }
    wire.send({{"status", name_of(state.status)}, {"message", state.message}, {"is_over", is_over}});
    return true;
}

void SessionSender::send_schema(const Database& database, Wire& wire) {
    std::vector<std::pair<std::string, std::string>> parts;
    for (const std::string& name : tables_of(database)) {
        tables_[name] = {};
        Statement made(database,
                       "SELECT name, sql FROM sqlite_master WHERE tbl_name = ? AND sql IS NOT NULL "
                       "AND type IN ('table', 'index') ORDER BY type DESC");
        for (made.bind(name); made.next_row(); made.read(parts.back().second))
            made.read(parts.emplace_back().first);
    }
    wire.send({{"schema", parts}, {"format", database.query<std::int64_t>("PRAGMA user_version")}});
}

// The copy keeps the stretches that are equal here, and drops the others.
void SessionSender::settle_digest(const Database& database, const std::string& name, Wire& wire) {
    ChangeBatch changes(wire, name);
    std::vector<RowPrint> rows;
    for_each_row(database, name, kFirstRowid, [&](const RowPrint& print, const std::string&) {
        rows.push_back(print);
        changes.send_if_due();
    });
    std::vector<RowPrint>& known = tables_[name].known;
    auto row = rows.begin();
    for (std::int64_t first = kFirstRowid; const auto& [last, sum] : digests_[name]) {
        const auto begin = row;
        std::uint64_t own_sum = 0;
        for (; row != rows.end() && row->rowid <= last; ++row) own_sum += row->hash;
        if (own_sum == sum) {
            known.insert(known.end(), begin, row);
        } else {
            changes.remove(first, last);
        }
        first = last + (last < kLastRowid ? 1 : 0);
    }
    changes.finish();
    digests_.erase(name);
}

void SessionSender::send_table(const Database& database, const std::string& name, bool is_whole, Wire& wire) {
    Table& table = tables_[name];
    if (!is_whole && !table.known.empty() && table.known.back().rowid == kLastRowid) return;
    const Nanoseconds begun = thread_cpu_time();
    const std::vector<RowPrint> before = is_whole ? std::exchange(table.known, {}) : std::vector<RowPrint>();
    ChangeBatch changes(wire, name);
    auto old = before.begin();
    const std::int64_t first = table.known.empty() ? kFirstRowid : table.known.back().rowid + 1;
    for_each_row(database, name, first, [&](const RowPrint& print, const std::string& packed) {
        for (; old != before.end() && old->rowid < print.rowid; ++old) changes.remove(old->rowid, old->rowid);
        const bool was_there = old != before.end() && old->rowid == print.rowid;
        if (!was_there || (old++)->hash != print.hash) changes.add(packed);
        table.known.push_back(print);
        changes.send_if_due();
    });
    if (old != before.end()) changes.remove(old->rowid, kLastRowid);
    changes.finish();
    if (is_whole) table.next_reading = now() + kRestPerReading * (thread_cpu_time() - begun);
}

}  // namespace feedscope
