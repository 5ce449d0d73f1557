#pragma once
#include <span>
#include <string>

#include "feedscope/session/database.h"

// How a session of an earlier format is read as one of the present. Its file is never changed.
namespace feedscope {

// One thing that a format added.
struct Migration {
    std::int64_t version = 0;
    std::string_view table;
    std::string_view column;  // empty: the whole table, which earlier sessions then have without rows
    std::string_view before = "NULL";  // the column's value in earlier sessions, as SQL over their columns
};

std::span<const Migration> session_migrations();

// Gives this connection alone the tables that its session lacks.
void add_missing_tables(const Database& database,
                        std::span<const Migration> migrations = session_migrations());

// What to select for a column.
std::string column_sql(const Database& database, std::string_view table, std::string column,
                       std::span<const Migration> migrations = session_migrations());

}  // namespace feedscope
