#include "feedscope/session/database.h"

#include <fmt/format.h>
#include <sqlite3.h>
#include <unistd.h>

#include <cmath>
#include <utility>

#include "feedscope/base/error.h"
#include "feedscope/base/files.h"
#include "feedscope/session/fetched_copy.h"
#include "feedscope/session/schema.h"

namespace feedscope {
namespace fs = std::filesystem;
namespace {

bool has_beside(const fs::path& file, const char* suffix) {
    std::error_code unknown;
    return fs::exists(fs::canonical(file, unknown).string() + suffix, unknown);
}

bool may_write_beside(const fs::path& file) {
    std::error_code unknown;
    constexpr std::int64_t kLogIndexBytes = std::int64_t{64} << 10;
    const fs::path folder = fs::canonical(file, unknown).parent_path();
    return access(folder.c_str(), W_OK) == 0 && free_bytes_at(folder) >= kLogIndexBytes;
}

// SQLite then takes no lock, and neither reads nor makes a log.
std::string immutable_uri(const fs::path& file) {
    std::string uri = "file://";
    for (const unsigned char byte : absolute(file).string())
        uri += byte == '/' ? "/" : fmt::format("%{:02X}", byte);
    return uri + "?immutable=1";
}

template <class Number>
void put_raw(std::string& bytes, Number number) {
    bytes.append(reinterpret_cast<const char*>(&number), sizeof number);
}

std::string_view take_bytes(std::string_view& bytes, std::size_t count) {
    if (count > bytes.size()) throw SessionError("a row of a session was cut short");
    return std::exchange(bytes, bytes.substr(count)).substr(0, count);
}

template <class Number>
Number take_raw(std::string_view& bytes) {
    Number number{};
    take_bytes(bytes, sizeof number).copy(reinterpret_cast<char*>(&number), sizeof number);
    return number;
}

}  // namespace

Database::Database(fs::path file, Access access) : file_(std::move(file)), handle_(nullptr, sqlite3_close) {
    const bool reads = access == Access::Read;
    const int flags = reads ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE;
    const bool is_remote = is_on_network(file_);
    if (is_remote && reads) copy_ = FetchedCopy::of(file_);
    // A writer has both files for as long as it lives.
    const bool has_no_log_index =
        reads && !copy_ && !(has_beside(file_, "-shm") && has_beside(file_, "-wal"));
    if (copy_) {
        open(":memory:", flags, nullptr);
        const std::span bytes = copy_->bytes();
        check(sqlite3_deserialize(handle_.get(), "main", bytes.data(), std::ssize(bytes), std::ssize(bytes),
                                  SQLITE_DESERIALIZE_READONLY));
    } else if (has_no_log_index && open_if_log_is_not_needed()) {
        return;
    } else if (is_remote || (has_no_log_index && !may_write_beside(file_))) {
        // A killed session may have been copied here with its log. In this mode SQLite indexes a log in its
        // own memory, and not in a file that it shares.
        open(absolute(file_), flags, "unix-none");
        execute_script("PRAGMA locking_mode = EXCLUSIVE");
        sqlite3_db_config(handle_.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, reads, nullptr);
    } else {
        if (has_no_log_index && has_beside(file_, "-journal")) {
            // A writer was killed in the middle of a change, which only another may undo.
            open(absolute(file_), SQLITE_OPEN_READWRITE, nullptr);
            execute("PRAGMA application_id");
        }
        // An absolute path is never taken for a URI or for ":memory:".
        open(absolute(file_), flags, nullptr);
    }
}

void Database::open(const std::string& name, int flags, const char* file_system) {
    sqlite3* opened = nullptr;
    const int result = sqlite3_open_v2(name.c_str(), &opened, flags | SQLITE_OPEN_NOMUTEX, file_system);
    handle_.reset(opened);
    check(result);
    set_patience(kUsualPatience);
    // Sessions are passed around, so nothing in one may run as code, and no page is trusted.
    sqlite3_db_config(opened, SQLITE_DBCONFIG_DEFENSIVE, 1, nullptr);
    sqlite3_db_config(opened, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, nullptr);
    sqlite3_db_config(opened, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, nullptr);
    sqlite3_db_config(opened, SQLITE_DBCONFIG_ENABLE_VIEW, 0, nullptr);
    execute_script("PRAGMA cell_size_check = ON");
}

// A log is not needed to refuse another program's database, and cannot be made on a read-only or full disk.
// The header is read through SQLite because closing a descriptor of our own would drop this process's locks.
bool Database::open_if_log_is_not_needed() {
    open(immutable_uri(file_), SQLITE_OPEN_READONLY | SQLITE_OPEN_URI, nullptr);
    if (!has_beside(file_, "-wal") && !may_write_beside(file_)) return true;
    try {
        return query<std::int64_t>("PRAGMA application_id") != kSessionApplicationId;
    } catch (const SessionError&) {
        // A killed writer may have left half a change, which its log completes.
        return false;
    }
}

void Database::roll_back() const {
    if (sqlite3_get_autocommit(handle_.get()) == 0) execute("ROLLBACK");
}

void Database::set_patience(std::chrono::milliseconds patience) const noexcept {
    sqlite3_busy_timeout(handle_.get(), static_cast<int>(patience.count()));
}

void Database::execute_script(const char* sql) const {
    check(sqlite3_exec(handle_.get(), sql, nullptr, nullptr, nullptr));
}

void Database::check(int result) const {
    if (result == SQLITE_OK || result == SQLITE_ROW || result == SQLITE_DONE) return;
    if (result == SQLITE_NOTADB) throw SessionError(file_.string() + " is not a Feedscope session");
    if (result == SQLITE_CORRUPT) throw SessionError("the session " + file_.string() + " is damaged");
    throw SessionError(fmt::format("session {}: {}", file_.string(), sqlite3_errmsg(handle_.get())));
}

Statement::Statement(const Database& database, const std::string& sql)
    : database_(database), handle_(nullptr, sqlite3_finalize) {
    sqlite3_stmt* prepared = nullptr;
    database_.check(sqlite3_prepare_v2(database_.handle_.get(), sql.c_str(), -1, &prepared, nullptr));
    handle_.reset(prepared);
}

void Statement::bind_integer(std::int64_t value) {
    database_.check(sqlite3_bind_int64(handle_.get(), ++parameter_, value));
}

void Statement::bind_null() {
    database_.check(sqlite3_bind_null(handle_.get(), ++parameter_));
}

void Statement::bind(double value) {
    // SQLite would store a NaN as NULL, which here means "not measured".
    if (std::isnan(value)) return bind("NaN");
    database_.check(sqlite3_bind_double(handle_.get(), ++parameter_, value));
}

void Statement::bind(std::string_view text) {
    database_.check(sqlite3_bind_text64(handle_.get(), ++parameter_, text.data(), text.size(), SQLITE_STATIC,
                                        SQLITE_UTF8));
}

void Statement::bind_bytes(std::string_view bytes) {
    database_.check(
        sqlite3_bind_blob64(handle_.get(), ++parameter_, bytes.data(), bytes.size(), SQLITE_STATIC));
}

bool Statement::next_row() {
    column_ = 0;
    const int result = sqlite3_step(handle_.get());
    if (result == SQLITE_ROW) return true;
    parameter_ = 0;
    database_.check(sqlite3_reset(handle_.get()));
    return false;
}

std::int64_t Statement::read_integer() {
    return sqlite3_column_int64(handle_.get(), column_++);
}

void Statement::read(double& value) {
    const bool is_text = sqlite3_column_type(handle_.get(), column_) == SQLITE_TEXT;
    value = is_text ? std::nan("") : sqlite3_column_double(handle_.get(), column_);
    ++column_;
}

void Statement::read(std::string& text_or_bytes) {
    const auto* bytes = static_cast<const char*>(sqlite3_column_blob(handle_.get(), column_));
    text_or_bytes.assign(bytes, bytes + sqlite3_column_bytes(handle_.get(), column_++));
}

void Statement::pack_row(std::string& bytes) {
    for (sqlite3_stmt* row = handle_.get(); column_ < sqlite3_column_count(row); ++column_) {
        const int type = sqlite3_column_type(row, column_);
        bytes += static_cast<char>(type);
        if (type == SQLITE_INTEGER) {
            put_raw(bytes, sqlite3_column_int64(row, column_));
        } else if (type == SQLITE_FLOAT) {
            put_raw(bytes, sqlite3_column_double(row, column_));
        } else if (type != SQLITE_NULL) {
            const auto* first = static_cast<const char*>(sqlite3_column_blob(row, column_));
            put_raw(bytes, sqlite3_column_bytes(row, column_));
            bytes.append(first, first + sqlite3_column_bytes(row, column_));
        }
    }
}

void Statement::bind_packed(std::string_view& bytes) {
    while (parameter_ < sqlite3_bind_parameter_count(handle_.get())) {
        const auto type = take_raw<char>(bytes);
        if (type == SQLITE_INTEGER) {
            bind(take_raw<std::int64_t>(bytes));
        } else if (type == SQLITE_FLOAT) {
            bind(take_raw<double>(bytes));
        } else if (type == SQLITE_NULL) {
            bind_null();
        } else {
            const std::string_view value = take_bytes(bytes, take_raw<std::uint32_t>(bytes));
            type == SQLITE_TEXT ? bind(value) : bind_bytes(value);
        }
    }
}

bool Statement::skip_null() {
    const bool is_null = sqlite3_column_type(handle_.get(), column_) == SQLITE_NULL;
    if (is_null) ++column_;
    return is_null;
}

}  // namespace feedscope
