#include "feedscope/base/text.h"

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

}  // namespace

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
