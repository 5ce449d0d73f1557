#pragma once
#include <map>
#include <optional>

#include "feedscope/source/reading.h"
#include "feedscope/source/table/table_head.h"

namespace feedscope {

class TableColumn {
public:
    std::string name;  // its number from 1, if the file gives it none
    Holds holds = Holds::Nothing;

    std::string_view operator[](std::size_t row) const {
        const std::uint32_t start = row == 0 ? 0 : ends_[row - 1];
        return std::string_view(text_).substr(start, ends_[row] - start);
    }
    std::size_t size() const noexcept { return ends_.size(); }
    std::vector<std::string_view> cells() const;
    // False if it is full.
    bool add(std::string_view cell);

private:
    std::string text_;
    std::vector<std::uint32_t> ends_;
};

// The cells of a CSV, TSV, space-separated or JSON Lines file, without the rows that are no samples.
struct Table {
    // Of `source.path`. Throws DataError.
    static Table read(Reading& reading, std::int64_t most_rows = INT64_MAX);

    char separator = ',';
    std::int64_t header_line = 0;  // 0 if the columns have only numbers
    std::vector<TableColumn> columns;
    // For each row: its place among those below the header, and its line.
    std::vector<std::int64_t> places;
    std::vector<std::int64_t> lines;
    std::map<std::int64_t, std::string> faults;  // by place, of the rows with too few or too many cells

    std::size_t size() const noexcept { return lines.size(); }
    bool is_whole(std::size_t row) const { return !faults.contains(places[row]); }
    // These cells, one for each row, with those of the other rows empty.
    std::vector<std::string_view> of_whole_rows(std::vector<std::string_view> cells) const;
    std::vector<std::string> names() const;
    // In any letter case, unless one has just that name.
    std::optional<std::size_t> find(const std::string& name) const;
    std::string describe(std::size_t column) const;  // column 3 ("width")
};

}  // namespace feedscope
