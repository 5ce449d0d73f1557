#pragma once
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace feedscope {

struct TableColumn {
    enum class Holds { Nothing, Numbers, Pictures, Text };

    std::string name;  // empty if it has none
    Holds holds = Holds::Nothing;
};

// What the first thousand rows of a CSV or TSV file say of the whole.
struct TableHead {
    // `label` is the name of a column, or empty; it helps to tell the header from a title. Throws DataError.
    static TableHead of(const std::string& file, const std::string& label);

    char separator = ',';
    std::int64_t header_line = 0;  // 0 without a header, and then the columns are named "1", "2" and so on
    std::vector<TableColumn> columns;
    std::vector<std::string> warnings;

    // Those of that name, in any letter case.
    std::vector<std::size_t> columns_named(const std::string& name) const;
    std::optional<std::size_t> picture_column() const;
    // The row numbers that pandas and R write first.
    bool is_index(std::size_t column) const;
    // The column that a person would take for the label, whatever its name; empty if there is none.
    std::string likely_label() const;

    std::string describe(std::size_t column) const;  // column 3 ("width")
};

}  // namespace feedscope
