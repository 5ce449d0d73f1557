#pragma once
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace feedscope {

using JsonFields = std::vector<std::pair<std::string, std::string>>;

// An object's keys in their order, with each value as a table would have it: null is empty, and a list or an
// object is "[…]". Nothing unless the text is one object.
std::optional<JsonFields> json_fields(std::string_view text);

inline constexpr std::string_view kNestedJson = "[…]";

}  // namespace feedscope
