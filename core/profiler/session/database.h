#pragma once
#include <chrono>
#include <concepts>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

struct sqlite3;
struct sqlite3_stmt;

// A thin owner of SQLite's handles. Every failure is a SessionError that names the file.
namespace feedscope {

class Database;
class FetchedCopy;

// Marks a string as bytes, not text.
template <class String>
struct Blob {
    String& bytes;
};
template <class String>
Blob(String&) -> Blob<String>;

// Marks an enumeration as stored by its name_of(). An unknown name is read as `last`.
template <class Enum>
struct Named {
    Enum& value;
    std::remove_const_t<Enum> last;
};
template <class Enum>
Named(Enum&, std::remove_const_t<Enum>) -> Named<Enum>;

class Statement {
public:
    Statement(const Database& database, const std::string& sql);

    // Each call binds the next parameter. Strings are not copied, and must outlive the execution.
    void bind(std::integral auto value) { bind_integer(static_cast<std::int64_t>(value)); }
    void bind(double value);
    void bind(std::string_view text);
    template <class String>
    void bind(Blob<String> blob) {
        bind_bytes(blob.bytes);
    }
    template <class Enum>
    void bind(Named<Enum> named) {
        bind(name_of(named.value));
    }
    template <class T>
    void bind(const std::optional<T>& value) {
        value ? bind(*value) : bind_null();
    }

    // False once there are no more rows; the statement is then ready to be bound again.
    bool next_row();

    // Each call reads the row's next column.
    template <std::integral T>
    void read(T& value) {
        value = static_cast<T>(read_integer());
    }
    void read(double& value);
    void read(std::string& text_or_bytes);
    void read(Blob<std::string> blob) { read(blob.bytes); }
    template <class Enum>
    void read(Named<Enum> named) {
        std::string name;
        read(name);
        named.value = {};
        while (named.value != named.last && name_of(named.value) != name) {
            named.value = static_cast<Enum>(static_cast<int>(named.value) + 1);
        }
    }
    template <class T>
    void read(std::optional<T>& value) {
        value.reset();
        if (!skip_null()) read(value.emplace());
    }

    // The rest of the row, each value with its type, is added to `bytes`.
    void pack_row(std::string& bytes);
    // Binds every remaining parameter to values that were so packed, and takes them off `bytes`.
    void bind_packed(std::string_view& bytes);

private:
    void bind_integer(std::int64_t value);
    void bind_bytes(std::string_view bytes);
    void bind_null();
    std::int64_t read_integer();
    bool skip_null();

    const Database& database_;
    std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> handle_;
    int parameter_ = 0;
    int column_ = 0;
};

class Database {
public:
    enum class Access { Read, Write };

    static constexpr std::chrono::milliseconds kUsualPatience{5000};

    // On a network file system it takes no locks, and a session that is running there is read from a copy.
    // Reading needs no permission to write, and leaves nothing beside a file that is not a session.
    Database(std::filesystem::path file, Access access);

    const std::filesystem::path& file() const noexcept { return file_; }

    template <class... Values>
    void execute(const std::string& sql, const Values&... values) const {
        Statement statement(*this, sql);
        (statement.bind(values), ...);
        while (statement.next_row()) {
        }
    }
    void execute_script(const char* sql) const;
    // Of whatever transaction a failure has left open.
    void roll_back() const;
    // How long a statement waits for other connections.
    void set_patience(std::chrono::milliseconds patience) const noexcept;

    // The first column of the first row, or a default value where there is no row.
    template <class T, class... Values>
    T query(const std::string& sql, const Values&... values) const {
        Statement statement(*this, sql);
        (statement.bind(values), ...);
        T value{};
        if (statement.next_row()) statement.read(value);
        return value;
    }

private:
    friend class Statement;
    void open(const std::string& name, int flags, const char* file_system);
    bool open_if_log_is_not_needed();
    void check(int result) const;

    std::filesystem::path file_;
    std::shared_ptr<const FetchedCopy> copy_;
    std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_;
};

}  // namespace feedscope
