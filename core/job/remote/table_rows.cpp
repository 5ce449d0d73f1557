#include "feedscope/remote/table_rows.h"

#include <fmt/format.h>

#include "feedscope/base/units.h"

namespace feedscope {
namespace {

template <class... Values>
std::vector<std::string> texts_of(const Database& database, const std::string& sql, const Values&... values) {
    Statement statement(database, sql);
    (statement.bind(values), ...);
    std::vector<std::string> texts;
    while (statement.next_row()) statement.read(texts.emplace_back());
    return texts;
}

}  // namespace

std::vector<std::string> tables_of(const Database& database) {
    return texts_of(database,
                    "SELECT name FROM sqlite_master WHERE sql LIKE 'CREATE TABLE %' AND name NOT LIKE "
                    "'sqlite%' AND sql NOT LIKE '%WITHOUT ROWID%'");
}

std::string quoted_name(std::string_view name) {
    std::string quoted = "\"";
    for (const char c : name) quoted.append(c == '"' ? 2 : 1, c);
    return quoted + '"';
}

void for_each_row(const Database& database, const std::string& table, std::int64_t first,
                  const std::function<void(const RowPrint&, const std::string& packed)>& visit) {
    Statement rows(database, fmt::format("SELECT rowid, rowid, * FROM {} WHERE rowid >= ? ORDER BY rowid",
                                         quoted_name(table)));
    rows.bind(first);
    for (std::string packed; rows.next_row(); packed.clear()) {
        RowPrint print;
        rows.read(print.rowid);
        rows.pack_row(packed);
        print.hash = std::hash<std::string>()(packed);
        visit(print, packed);
    }
}

void put_rows(const Database& database, const std::string& table, std::string_view packed) {
    std::vector<std::string> columns{"rowid"};
    for (const std::string& name : texts_of(database, "SELECT name FROM pragma_table_info(?)", table))
        columns.push_back(quoted_name(name));
    Statement insert(database,
                     fmt::format("INSERT OR REPLACE INTO {} ({}) VALUES ({})", quoted_name(table),
                                 fmt::join(columns, ","), fmt::join(std::string(columns.size(), '?'), ",")));
    while (!packed.empty()) {
        insert.bind_packed(packed);
        insert.next_row();
    }
}

TableDigest digest_of(const Database& database, const std::string& table) {
    constexpr std::size_t kStretchBytes = 16 * kKiB;
    TableDigest digest;
    std::size_t bytes = 0;
    for_each_row(database, table, kFirstRowid, [&](const RowPrint& print, const std::string& packed) {
        if (digest.empty() || bytes + packed.size() > kStretchBytes) {
            digest.emplace_back();
            bytes = 0;
        }
        digest.back() = {print.rowid, digest.back().second + print.hash};
        bytes += packed.size();
    });
    return digest;
}

}  // namespace feedscope
