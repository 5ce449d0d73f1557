#pragma once
#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "feedscope/source/table_cells.h"

namespace feedscope {

struct TableLabels {
    // One of these two has a value for each row.
    std::vector<std::int64_t> classes;
    std::vector<float> measures;

    std::int64_t class_count = 0;
    std::vector<std::string> names;
    std::vector<std::string> doubts;  // each is about the column
};

// Collects a table's label column. Whole numbers are classes as they stand, and other numbers are measures.
// If any label is no number, all are text, and are numbered in byte order.
class LabelColumn {
public:
    explicit LabelColumn(std::size_t column) : column_(column) {}

    std::size_t column() const { return column_; }
    void add(const std::string& cell, std::int64_t line);
    // For a row that is unreadable.
    void add_none() { rows_.push_back(kNone); }

    TableLabels finish(DecimalMarks& marks) const;

private:
    static constexpr std::size_t kNone = SIZE_MAX;

    struct Label {
        std::string text;
        std::int64_t first_line = 0;
    };

    TableLabels as_numbers(const std::vector<double>& numbers) const;
    TableLabels as_text() const;
    // From a value for each distinct label to one for each row.
    template <class Value>
    std::vector<Value> by_row(const std::vector<Value>& values) const;

    std::size_t column_;
    std::vector<Label> distinct_;
    std::unordered_map<std::string, std::size_t> places_;  // in distinct_
    std::vector<std::size_t> rows_;                        // likewise
};

}  // namespace feedscope
