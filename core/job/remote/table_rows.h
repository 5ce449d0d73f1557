#pragma once
#include <functional>
#include <vector>

#include "feedscope/session/database.h"

// A session's tables as plain rows, whatever its format, so that two copies can be compared and levelled.
namespace feedscope {

std::vector<std::string> tables_of(const Database& database);
std::string quoted_name(std::string_view name);

struct RowPrint {
    std::int64_t rowid = 0;
    std::uint64_t hash = 0;
};

inline constexpr std::int64_t kFirstRowid = std::numeric_limits<std::int64_t>::min();
inline constexpr std::int64_t kLastRowid = std::numeric_limits<std::int64_t>::max();

// In order, from that rowid on. `packed` begins with the rowid.
void for_each_row(const Database& database, const std::string& table, std::int64_t first,
                  const std::function<void(const RowPrint&, const std::string& packed)>& visit);
void put_rows(const Database& database, const std::string& table, std::string_view packed);

// A table in brief: for each short stretch of its rows, the last rowid and the sum of the hashes.
using TableDigest = std::vector<std::pair<std::int64_t, std::uint64_t>>;
TableDigest digest_of(const Database& database, const std::string& table);

}  // namespace feedscope
