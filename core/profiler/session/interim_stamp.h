#pragma once
#include <array>
#include <cstdint>
#include <functional>
#include <optional>

#include "feedscope/session/file_system.h"

// A copy of a running session is stamped, in bytes of the header that SQLite ignores, with a checksum of the
// rest of the file. So a reader knows that the file may be replaced under it, and whether what it read is
// all of one copy. The stamp holds SQLite's change counter too, so that any later edit voids it.
namespace feedscope {

using SqliteHeader = std::array<char, 100>;

// Zeros where the file is too short.
SqliteHeader header_of(const Descriptor& file);
// The length of the database, by its header.
std::int64_t database_bytes(const SqliteHeader& header) noexcept;

void stamp(SqliteHeader& header, std::uint32_t checksum) noexcept;
// The checksum; empty unless the copy is an interim one.
std::optional<std::uint32_t> stamp_of(const SqliteHeader& header) noexcept;

// Copies what follows the header to the same place in `to`, and returns its checksum. Calls `between`
// between pieces of a few megabytes. Throws FileError.
std::uint32_t copy_body(const Descriptor& from, std::int64_t end, const Descriptor& to,
                        const std::function<void()>& between = {});

}  // namespace feedscope
