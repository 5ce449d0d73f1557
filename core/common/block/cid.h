#pragma once
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace feedscope {

// A content id: CIDv1 with the raw codec and SHA-256.
struct Cid {
    std::array<std::uint8_t, 32> digest{};

    static Cid of(std::span<const std::byte> bytes);
    static Cid of(std::string_view text) { return of(std::as_bytes(std::span(text))); }

    // In base32: "bafkrei" and 52 more characters.
    std::string to_string() const;
    // Throws DataError for other text.
    static Cid parse(std::string_view text);

    auto operator<=>(const Cid&) const = default;
};

}  // namespace feedscope
