#pragma once
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// What one cell of a table holds.
namespace feedscope {

// With a decimal point or comma and no thousands separators. "nan" and "inf" are numbers; so are "true" and
// "false", as 1 and 0.
std::optional<double> number_in(std::string_view cell);

// True also for numbers that number_in() refuses, such as "1,234.5", "(3)" and "12%".
bool is_meant_as_number(std::string_view cell);

// Empty, or one of the usual words for that.
bool says_missing(std::string_view cell);

// Watches a table's numbers, so that a thousands separator is never taken for a decimal mark.
class DecimalMarks {
public:
    // For each cell that number_in() took. Columns count from 0.
    void note(std::string_view cell, std::int64_t line, std::size_t column);

    // Throws DataError if the table has both marks, or one that is unusual with its separator and that always
    // stands where a thousands separator would.
    void check(const std::string& file, char separator) const;

private:
    struct Mark {
        std::string first_use;  // empty if there was none
        bool is_decimal = false;
    };

    std::array<Mark, 2> marks_;  // the point, and the comma
};

}  // namespace feedscope
