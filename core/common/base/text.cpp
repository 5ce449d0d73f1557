#include "feedscope/base/text.h"

#include <fmt/format.h>
#include <unicode/utf8.h>

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

namespace feedscope {
namespace {

std::size_t edit_distance(std::string_view from, std::string_view to) {
    std::vector<std::size_t> row(to.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (const char letter : from) {
        std::size_t diagonal = row[0]++;
        for (std::size_t i = 1; i < row.size(); ++i) {
            const std::size_t replaced = diagonal + (letter == to[i - 1] ? 0 : 1);
            diagonal = std::exchange(row[i], std::min({replaced, row[i] + 1, row[i - 1] + 1}));
        }
    }
    return row.back();
}

constexpr UChar32 kFirstByteCharacter = 0x10FE00;

// `spell` gets each character, or a negative one for bytes that are not UTF-8, and its bytes.
std::string respelled(std::string_view text, auto spell) {
    const auto* const bytes = reinterpret_cast<const std::uint8_t*>(text.data());
    std::string result;
    for (std::int64_t at = 0; at < std::ssize(text);) {
        const std::int64_t start = at;
        UChar32 character = 0;
        U8_NEXT(bytes, at, std::ssize(text), character);
        result += spell(character, std::string(text.substr(start, at - start)));
    }
    return result;
}

// Of what follows a URL's scheme.
std::string_view public_part(std::string_view url) {
    std::string_view host = url.substr(0, url.find_first_of("/?"));
    // What follows a colon is a port, or else a password, which may hold any character.
    if (const std::size_t colon = host.find(':');
        colon != std::string_view::npos && !host.starts_with('[') &&
        host.find('@') == std::string_view::npos &&
        host.find_first_not_of("0123456789", colon + 1) != std::string_view::npos)
        host = url.substr(0, url.find_first_of("/?", url.find('@')));
    url.remove_prefix(host.rfind('@') + 1);
    const bool has_keyed_fragment = url.find('=', url.find('#')) != std::string_view::npos;
    return url.substr(0, url.find_first_of(has_keyed_fragment ? "?#" : "?"));
}

}  // namespace

std::string for_terminal(std::string_view text) {
    return respelled(text, [](UChar32 code, const std::string& bytes) {
        const bool is_control = (code >= 0 && code < ' ') || (code >= 0x7F && code < 0xA0);
        return is_control && code != '\n' && code != '\t' ? fmt::format("\\u{:04X}", code) : bytes;
    });
}

std::string without_url_secrets(std::string_view text) {
    std::string result;
    for (;;) {
        // A URL that went through a path has one slash, and some HTTP clients quote it without its host.
        const std::size_t mark = std::min(text.find(":/"), text.find("url: /"));
        const std::size_t start = text.find_first_not_of('/', text.find('/', mark));
        if (start == std::string_view::npos) return result.append(text);
        // A file's name in it may have spaces.
        const std::size_t query = text.find_first_of("?\r\n\"<>", start);
        const bool has_query = text.substr(std::min(query, text.size())).starts_with('?') &&
                               text.find('=', query) < text.find(' ', query);
        std::string_view url =
            text.substr(start, text.find_first_of(" \t\r\n\"<>", has_query ? query : start) - start);
        url = url.substr(0, url.find_last_not_of(".,:;')]") + 1);
        result.append(text.substr(0, start));
        text.remove_prefix(start);
        // Another URL may follow without a space.
        if (const std::size_t next = url.find("://"); next < url.find('?')) url = url.substr(0, next);
        result.append(public_part(url));
        text.remove_prefix(url.size());
    }
}

std::string with_bytes_as_characters(std::string_view text) {
    return respelled(text, [](UChar32 code, const std::string& bytes) {
        if (code >= 0) return bytes;
        std::string characters(bytes.size() * U8_MAX_LENGTH, '\0');
        for (std::size_t end = 0; const char byte : bytes)
            U8_APPEND_UNSAFE(characters, end, kFirstByteCharacter + (byte & 0xFF));
        return characters;
    });
}

std::string with_bytes_restored(std::string_view text) {
    return respelled(text, [](UChar32 code, const std::string& bytes) {
        const UChar32 byte = code - kFirstByteCharacter;
        return byte >= 0x80 && byte <= 0xFF ? std::string(1, static_cast<char>(byte)) : bytes;
    });
}

std::string lower_case(std::string_view text) {
    std::string lower(text);
    for (char& letter : lower) {
        if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
    }
    return lower;
}

std::string_view trimmed(std::string_view text) {
    constexpr std::string_view kSpace = " \t\r\n";
    const std::size_t first = text.find_first_not_of(kSpace);
    if (first == std::string_view::npos) return text.substr(0, 0);
    return text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

std::string_view nearest_name(std::string_view name, std::span<const std::string_view> candidates) {
    const std::string lower = lower_case(name);
    // A name that is part of a candidate ("flip", "batch") is nearer to it than its edits suggest.
    const auto distance = [&](std::string_view candidate) {
        return std::pair(candidate.find(lower) == std::string_view::npos, edit_distance(lower, candidate));
    };
    return *std::min_element(candidates.begin(), candidates.end(),
                             [&](auto left, auto right) { return distance(left) < distance(right); });
}

}  // namespace feedscope
