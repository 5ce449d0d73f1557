#pragma once
#include <span>
#include <string>
#include <string_view>

namespace feedscope {

// ASCII letters only; other bytes pass through.
std::string lower_case(std::string_view text);

std::string_view trimmed(std::string_view text);

// Control characters but for line breaks and tabs become \u001B and the like, as in JSON and TOML.
std::string for_terminal(std::string_view text);

// Each URL in the text loses its user, password and query.
std::string without_url_secrets(std::string_view text);

// For a format that takes only UTF-8: a byte that is not becomes the private character U+10FE00 plus its
// value.
std::string with_bytes_as_characters(std::string_view text);
std::string with_bytes_restored(std::string_view text);

// The candidate that takes the fewest edits to reach, ignoring letter case. `candidates` is not empty.
std::string_view nearest_name(std::string_view name, std::span<const std::string_view> candidates);

}  // namespace feedscope
