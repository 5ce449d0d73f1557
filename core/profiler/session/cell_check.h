#pragma once
#include <cstdint>
#include <string_view>

#include "feedscope/session/database.h"

namespace feedscope {

// A column's name, in two parts so that visiting a row builds no strings.
struct ColumnName {
    std::string_view stem;
    std::string_view suffix;
};

// SQLite has no checksums, so damage can turn a number into any other. These throw SessionError for one that
// no run can have recorded, before it sizes a table or overflows a sum.
struct CellCheck {
    const Database& database;
    std::string_view table;

    void operator()(ColumnName column, std::int64_t value) const {
        if (value < 0 || value > kLargestCount) check_unusual(column, value);
    }
    void operator()(ColumnName column, double value) const {
        const bool is_usual = value >= 0 && value <= kLargestTime;
        if (!is_usual) check_unusual(column, value);
    }
    void operator()(ColumnName column, const std::optional<std::int64_t>& value) const {
        if (value) (*this)(column, *value);
    }
    template <class Other>
    void operator()(ColumnName /*column*/, const Other& /*value*/) const {}

private:
    static constexpr std::int64_t kLargestCount = std::int64_t{1} << 44;
    static constexpr double kLargestTime = 1e9;

    void check_unusual(ColumnName column, std::int64_t value) const;
    void check_unusual(ColumnName column, double value) const;
};

}  // namespace feedscope
