#include "feedscope/source/table/table_cells.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "feedscope/base/error.h"
#include "feedscope/base/text.h"
#include "feedscope/source/reading.h"

namespace feedscope {
namespace {

constexpr std::string_view kDigits = "0123456789";

std::optional<double> plain_number_in(std::string_view cell) {
    double number = 0;
    const auto [end, problem] = std::from_chars(cell.data(), cell.data() + cell.size(), number);
    if (problem != std::errc() || end != cell.data() + cell.size()) return std::nullopt;
    return number;
}

// As the mark in "1,200" or "-12.500" may.
bool may_group_thousands(std::string_view cell, std::size_t mark) {
    const std::size_t first = cell.find_first_not_of("+-");
    return mark - first >= 1 && mark - first <= 3 && cell[first] != '0' && cell.size() == mark + 4 &&
           cell.find_first_not_of(kDigits, mark + 1) == std::string_view::npos;
}

// As in "01.03.2024" or "1.2.3": points that cannot separate thousands.
bool is_date_or_version(std::string_view cell) {
    const std::size_t first = cell.find('.');
    const std::size_t second = first == std::string_view::npos ? first : cell.find('.', first + 1);
    if (second == std::string_view::npos) return false;
    return second - first != 4 || cell.find_first_not_of(kDigits, first + 1) != second;
}

}  // namespace

std::optional<double> number_in(std::string_view cell) {
    if (cell.starts_with('+') && !cell.starts_with("+-")) cell.remove_prefix(1);
    if (const std::optional<double> number = plain_number_in(cell)) return number;
    if (cell.size() > 2 && cell.starts_with('\'') && cell.ends_with('\''))
        return plain_number_in(cell.substr(1, cell.size() - 2));
    std::string text = lower_case(cell);
    if (text == "true" || text == "false") return text == "true" ? 1 : 0;
    std::replace(text.begin(), text.end(), ',', '.');
    return plain_number_in(text);
}

bool is_meant_as_number(std::string_view cell) {
    if (number_in(cell)) return true;
    if (is_date_or_version(cell)) return false;
    // The bytes of these signs, and of the no-break spaces between thousands.
    constexpr std::string_view kInside = "0123456789.,' ’\u00A0\u202F";
    constexpr std::string_view kAround = "+-−()%$€£¥.,' \u00A0\u202F";
    const std::size_t first = cell.find_first_of(kDigits);
    if (first == std::string_view::npos) return false;
    const std::size_t end = cell.find_last_of(kDigits) + 1;
    return cell.find_first_not_of(kAround) == first && cell.find_first_not_of(kInside, first) >= end &&
           cell.find_first_not_of(kAround, end) == std::string_view::npos;
}

bool says_missing(std::string_view cell) {
    constexpr std::array<std::string_view, 8> kWords{"", "-", "?", "na", "n/a", "#n/a", "none", "null"};
    return std::find(kWords.begin(), kWords.end(), lower_case(cell)) != kWords.end();
}

void DecimalMarks::note(std::string_view cell, std::int64_t line, std::size_t column) {
    const auto* found = std::find_if(cell.begin(), cell.end(), [](char c) { return c == '.' || c == ','; });
    if (found == cell.end()) return;
    Mark& mark = marks_[*found == ',' ? 1 : 0];
    if (mark.is_decimal) return;
    mark.is_decimal = !may_group_thousands(cell, found - cell.begin());
    if (mark.first_use.empty())
        mark.first_use = fmt::format("line {}, column {} has {}", line, column + 1, in_quotes(cell));
}

void DecimalMarks::check(const std::string& file, char separator) const {
    const auto& [point, comma] = marks_;
    if (!point.first_use.empty() && !comma.first_use.empty()) {
        throw DataError(file,
                        fmt::format("{} but {}; write every number with the same decimal mark, and without "
                                    "thousands separators",
                                    comma.first_use, point.first_use));
    }
    const Mark& unusual = separator == ';' ? point : comma;
    if (unusual.first_use.empty() || unusual.is_decimal) return;
    throw DataError(file,
                    fmt::format("{}, whose mark may be decimal or may separate thousands; write the numbers "
                                "without thousands separators, and with a decimal {}",
                                unusual.first_use, separator == ';' ? "comma" : "point"));
}

}  // namespace feedscope
