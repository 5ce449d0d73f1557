#pragma once
#include <span>
#include <string>
#include <string_view>

namespace feedscope {

// ASCII letters only; other bytes pass through.
std::string lower_case(std::string_view text);

std::string_view trimmed(std::string_view text);

// The candidate that takes the fewest edits to reach, ignoring letter case. `candidates` is not empty.
std::string_view nearest_name(std::string_view name, std::span<const std::string_view> candidates);

}  // namespace feedscope
