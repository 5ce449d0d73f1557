#include "feedscope/session/interim_stamp.h"

#include <endian.h>
#include <zlib.h>

#include <algorithm>
#include <cstring>
#include <vector>

namespace feedscope {
namespace {

// Places in the header. All its numbers are big-endian.
constexpr std::size_t kPageSize = 16;
constexpr std::size_t kChangeCounter = 24;
constexpr std::size_t kPageCount = 28;
constexpr std::size_t kStampedCounter = 72;
constexpr std::size_t kStampedChecksum = 76;

std::uint32_t number_at(const SqliteHeader& header, std::size_t place) noexcept {
    std::uint32_t number = 0;
    std::memcpy(&number, &header[place], sizeof number);
    return be32toh(number);
}

void set_number(SqliteHeader& header, std::size_t place, std::uint32_t number) noexcept {
    number = htobe32(number);
    std::memcpy(&header[place], &number, sizeof number);
}

}  // namespace

SqliteHeader header_of(const Descriptor& file) {
    SqliteHeader header{};
    file.read(0, header);
    return header;
}

std::int64_t database_bytes(const SqliteHeader& header) noexcept {
    return std::int64_t{number_at(header, kPageSize) >> 16} * number_at(header, kPageCount);
}

void stamp(SqliteHeader& header, std::uint32_t checksum) noexcept {
    set_number(header, kStampedCounter, number_at(header, kChangeCounter));
    set_number(header, kStampedChecksum, checksum);
}

std::optional<std::uint32_t> stamp_of(const SqliteHeader& header) noexcept {
    const std::uint32_t counter = number_at(header, kStampedCounter);
    if (std::memcmp(header.data(), "SQLite format 3", 16) != 0 || counter == 0 ||
        counter != number_at(header, kChangeCounter))
        return std::nullopt;
    return number_at(header, kStampedChecksum);
}

std::uint32_t copy_body(const Descriptor& from, std::int64_t end, const Descriptor& to,
                        const std::function<void()>& between) {
    constexpr std::int64_t kPieceBytes = 8 << 20;
    std::vector<char> buffer(std::min(kPieceBytes, end));
    uLong checksum = 0;
    for (std::int64_t offset = sizeof(SqliteHeader); offset < end; offset += kPieceBytes) {
        if (offset > kPieceBytes && between) between();
        const auto piece = from.read(offset, std::span(buffer).first(std::min(kPieceBytes, end - offset)));
        if (piece.empty()) break;
        checksum = crc32_z(checksum, reinterpret_cast<const Bytef*>(piece.data()), piece.size());
        to.write(offset, piece);
    }
    return checksum;
}

}  // namespace feedscope
