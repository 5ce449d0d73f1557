#pragma once
#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "feedscope/base/units.h"

namespace feedscope {

// For the terminal: a heading that counts the records, and a line for each of the first few.
template <class Record, class Describe>
std::string listing(const std::vector<Record>& records, std::string_view noun, Describe describe) {
    constexpr std::size_t kLongestList = 10;
    if (records.empty()) return {};
    std::string text = fmt::format("\n{}:\n", format_counted(std::ssize(records), noun));
    for (std::size_t i = 0; i < std::min(records.size(), kLongestList); ++i)
        text += "  " + describe(records[i]) + '\n';
    if (records.size() > kLongestList)
        text += fmt::format("  and {} more; --json lists them all\n", records.size() - kLongestList);
    return text;
}

}  // namespace feedscope
