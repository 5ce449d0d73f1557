#pragma once
#include <cstdint>

#include "feedscope/session/database.h"

namespace feedscope {

inline constexpr std::int64_t kSessionApplicationId = 0x46534350;  // "FSCP"

// Raise it with any change to the tables or the packing, and list what it adds in session_migrations().
inline constexpr std::int64_t kSessionVersion = 2;

void create_schema(const Database& database);
// "warnings (message TEXT)"
std::string_view table_definition(std::string_view table);

// Throws SessionError for another program's database, or a version newer than this build reads.
void check_schema(const Database& database);

}  // namespace feedscope
