#include "feedscope/block/cid.h"

#include <openssl/sha.h>

#include <algorithm>
#include <vector>

#include "feedscope/base/error.h"

namespace feedscope {
namespace {

// Version 1, the raw codec, SHA-256, and the digest's length.
constexpr std::array<std::uint8_t, 4> kPrefix{0x01, 0x55, 0x12, 0x20};
constexpr char kMultibase = 'b';
constexpr std::string_view kAlphabet = "abcdefghijklmnopqrstuvwxyz234567";

// The same bits in groups of another width, the last padded with zeros.
std::vector<std::uint8_t> regrouped(const std::vector<std::uint8_t>& groups, int from_bits, int to_bits) {
    std::vector<std::uint8_t> result;
    const std::uint32_t mask = (1U << to_bits) - 1;
    std::uint32_t pending = 0;
    int bits = 0;
    for (const std::uint8_t group : groups) {
        pending = pending << from_bits | group;
        for (bits += from_bits; bits >= to_bits; bits -= to_bits)
            result.push_back(pending >> (bits - to_bits) & mask);
    }
    if (bits > 0) result.push_back(pending << (to_bits - bits) & mask);
    return result;
}

}  // namespace

Cid Cid::of(std::span<const std::byte> bytes) {
    Cid cid;
    SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), cid.digest.data());
    return cid;
}

std::string Cid::to_string() const {
    std::vector<std::uint8_t> binary(kPrefix.size() + digest.size());
    std::copy(digest.begin(), digest.end(), std::copy(kPrefix.begin(), kPrefix.end(), binary.begin()));
    std::string text(1, kMultibase);
    for (const std::uint8_t digit : regrouped(binary, 8, 5)) text += kAlphabet[digit];
    return text;
}

Cid Cid::parse(std::string_view text) {
    Cid cid;
    std::vector<std::uint8_t> digits;
    for (std::size_t i = 1; i < text.size(); ++i) digits.push_back(kAlphabet.find(text[i]) & 31);
    std::vector<std::uint8_t> binary = regrouped(digits, 5, 8);
    binary.resize(kPrefix.size() + cid.digest.size());
    std::copy(binary.begin() + kPrefix.size(), binary.end(), cid.digest.begin());
    if (cid.to_string() != text)
        throw DataError(std::string(text), "expected a CIDv1 of raw bytes by SHA-256, in base32");
    return cid;
}

}  // namespace feedscope
