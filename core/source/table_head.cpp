#include "feedscope/source/table_head.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <span>
#include <tuple>

#include "feedscope/base/units.h"
#include "feedscope/source/csv_reader.h"
#include "feedscope/source/picture_files.h"
#include "feedscope/source/table_cells.h"
#include "feedscope/source/unicode_text.h"

namespace feedscope {
namespace {

using Holds = TableColumn::Holds;
using Rows = std::span<const CsvRow>;

constexpr std::array<std::string_view, 7> kLabelNames{"label",  "labels",   "class",  "class_name",
                                                      "target", "category", "species"};

struct FirstRows {
    char separator = ',';
    std::vector<CsvRow> rows;
    std::exception_ptr fault;  // of the quotes, which ended the rows early
};

FirstRows first_rows(const std::string& file, char separator) {
    constexpr std::size_t kMostRows = 1000;
    constexpr std::size_t kFewestRows = 4;
    constexpr std::int64_t kEnoughBytes = kMiB;
    FirstRows first;
    CsvReader reader(file, separator);
    try {
        for (CsvRow row; first.rows.size() < kMostRows && reader.next(row);) {
            first.rows.push_back(std::move(row));
            if (first.rows.size() >= kFewestRows && reader.bytes_read() > kEnoughBytes) break;
        }
    } catch (const CsvQuoteError&) {
        first.fault = std::current_exception();
    }
    first.separator = reader.separator();
    return first;
}

struct CommonWidth {
    std::size_t width = 0;
    std::size_t rows = 0;
};

// The wider wins a tie.
template <class Width>
CommonWidth commonest(Rows rows, Width width_of) {
    std::map<std::size_t, std::size_t> counts;
    for (const CsvRow& row : rows) ++counts[width_of(row)];
    CommonWidth best;
    for (const auto& [width, count] : counts) {
        if (count >= best.rows) best = {width, count};
    }
    return best;
}

// With the separator that cuts the most rows into the same number of cells. The comma loses a tie, since it
// may be a decimal mark.
FirstRows first_rows(const std::string& file) {
    const auto fit = [](const FirstRows& first) {
        const CommonWidth common = commonest(first.rows, [](const CsvRow& row) { return row.cells.size(); });
        return common.width > 1 ? common.rows : 0;
    };
    FirstRows best = first_rows(file, ',');
    for (const char separator : {'|', ';', '\t'}) {
        FirstRows other = first_rows(file, separator);
        if (fit(other) > 0 && fit(other) >= fit(best)) best = std::move(other);
    }
    if (best.fault) std::rethrow_exception(best.fault);
    return best;
}

Holds holds_of(std::string_view cell) {
    if (says_missing(cell)) return Holds::Nothing;
    if (is_meant_as_number(cell)) return Holds::Numbers;
    return named_as_picture(cell) ? Holds::Pictures : Holds::Text;
}

// What most of each column's cells hold.
std::vector<TableColumn> columns_of(Rows rows, std::size_t width) {
    std::vector<std::array<std::size_t, 4>> counts(width);
    for (const CsvRow& row : rows) {
        for (std::size_t i = 0; i < std::min(width, row.cells.size()); ++i) {
            const Holds holds = holds_of(row.cells[i]);
            if (holds != Holds::Nothing) ++counts[i][static_cast<std::size_t>(holds)];
        }
    }
    std::vector<TableColumn> columns(width);
    for (std::size_t i = 0; i < width; ++i)
        columns[i].holds =
            static_cast<Holds>(std::max_element(counts[i].begin(), counts[i].end()) - counts[i].begin());
    return columns;
}

// Finds the header among titles and notes, by comparing rows with those further down.
class HeaderSearch {
public:
    HeaderSearch(Rows rows, const std::string& label)
        : rows_(rows),
          label_(folded(label)),
          width_(commonest(lower_half(), [](const CsvRow& row) { return row.used_width(); }).width),
          columns_(columns_of(lower_half(), width_)) {
        for (const TableColumn& column : columns_) values_ += holds_values(column) ? 1 : 0;
    }

    std::size_t width() const { return width_; }

    // The place of the header among the rows.
    std::optional<std::size_t> find() const {
        if (values_ == 0) return 0;
        std::optional<std::size_t> best;
        for (std::size_t i = 0; i < rows_.size(); ++i) {
            if (values_in(i) == values_ && !names_label(i)) break;
            if (!best || rank_of(i) > rank_of(*best)) best = i;
        }
        return best && may_be_header(*best) ? best : std::nullopt;
    }

    bool is_doubtful(std::size_t row) const {
        return values_in(row) > 0 && !names_label(row) && !has_corner(row);
    }

private:
    static bool holds_values(const TableColumn& column) {
        return column.holds == Holds::Numbers || column.holds == Holds::Pictures;
    }

    Rows lower_half() const { return rows_.subspan(rows_.size() / 2); }

    // How many cells hold what the number and picture columns do.
    std::size_t values_in(std::size_t row) const {
        const std::vector<std::string>& cells = rows_[row].cells;
        std::size_t count = 0;
        for (std::size_t i = 0; i < std::min(width_, cells.size()); ++i)
            count += holds_values(columns_[i]) && holds_of(cells[i]) == columns_[i].holds ? 1 : 0;
        return count;
    }

    // A class may be called "target" too, but then it recurs.
    bool names_label(std::size_t row) const {
        const std::vector<std::string>& cells = rows_[row].cells;
        for (std::size_t i = 0; i < cells.size(); ++i) {
            if (number_in(cells[i]) || cells[i].empty()) continue;
            const std::string name = folded(cells[i]);
            if (name != label_ && std::count(kLabelNames.begin(), kLabelNames.end(), name) == 0) continue;
            const auto repeats = [&](const CsvRow& other) {
                return other.cells != cells && i < other.cells.size() && other.cells[i] == cells[i];
            };
            if (std::none_of(rows_.begin() + static_cast<std::ptrdiff_t>(row), rows_.end(), repeats))
                return true;
        }
        return false;
    }

    // As above an index, in ",0,1,2".
    bool has_corner(std::size_t row) const {
        const std::vector<std::string>& cells = rows_[row].cells;
        return cells.size() > 1 && cells[0].empty() && cells[1] == "0";
    }

    // A first row that only has gaps is a sample.
    bool may_be_header(std::size_t row) const {
        const std::vector<std::string>& cells = rows_[row].cells;
        for (std::size_t i = 0; i < std::min(width_, cells.size()); ++i) {
            if (holds_values(columns_[i]) && holds_of(cells[i]) == Holds::Text) return true;
        }
        return names_label(row) || has_corner(row);
    }

    std::tuple<bool, bool, bool, bool, std::size_t, bool> rank_of(std::size_t row) const {
        const std::vector<std::string>& cells = rows_[row].cells;
        const std::size_t names = cells.size() - std::count(cells.begin(), cells.end(), "");
        const bool follows_gap = row > 0 && rows_[row].line > rows_[row - 1].line + 1;
        return {may_be_header(row),  rows_[row].used_width() >= width_, names_label(row),
                values_in(row) == 0, std::min(names, width_),           follows_gap};
    }

    Rows rows_;
    std::string label_;
    std::size_t width_;
    std::vector<TableColumn> columns_;
    std::size_t values_ = 0;
};

std::vector<TableColumn> numbered_columns(Rows rows, std::size_t width) {
    for (const CsvRow& row : rows) {
        if (row.cells.size() == rows.front().cells.size()) width = std::max(width, row.used_width());
    }
    std::vector<TableColumn> columns = columns_of(rows, width);
    for (std::size_t i = 0; i < width; ++i) columns[i].name = std::to_string(i + 1);
    return columns;
}

// `rows` starts with the header.
std::vector<TableColumn> named_columns(const std::string& file, Rows rows, std::size_t width) {
    const CsvRow& header = rows.front();
    if (rows.size() == 1)
        throw DataError(file,
                        fmt::format("expected rows below the header on line {}, found none", header.line));
    if (header.cells.size() < width) {
        throw DataError(
            file, fmt::format("line {} names {}, but the rows below it have {} cells; name every column, "
                              "and put a cell that holds the separator in quotes",
                              header.line, format_counted(std::ssize(header.cells), "column"), width));
    }
    std::vector<TableColumn> columns = columns_of(rows.subspan(1), std::max(width, header.used_width()));
    for (std::size_t i = 0; i < columns.size(); ++i) columns[i].name = header.cells[i];
    return columns;
}

}  // namespace

TableHead TableHead::of(const std::string& file, const std::string& label) {
    const FirstRows first = first_rows(file);
    const Rows rows = first.rows;
    if (rows.empty()) throw DataError(file, "the file is empty");
    const HeaderSearch search(rows, label);
    const std::optional<std::size_t> header = search.find();
    TableHead head{.separator = first.separator};
    if (!header) {
        head.columns = numbered_columns(rows, search.width());
        head.warnings.push_back(
            fmt::format("{} has no header: line {} is a sample, and the columns are named 1 to {}", file,
                        rows.front().line, head.columns.size()));
        return head;
    }
    head.header_line = rows[*header].line;
    head.columns = named_columns(file, rows.subspan(*header), search.width());
    if (*header > 0) {
        head.warnings.push_back(fmt::format(
            "{}: line {} is taken as the header, and what is above it is left out", file, head.header_line));
    } else if (search.is_doubtful(*header)) {
        head.warnings.push_back(
            fmt::format("{}: line {} is taken as the header, though some of its names look like values", file,
                        head.header_line));
    }
    return head;
}

std::vector<std::size_t> TableHead::columns_named(const std::string& name) const {
    const std::string wanted = folded(name);
    std::vector<std::size_t> found;
    for (std::size_t i = 0; i < columns.size(); ++i) {
        if (folded(columns[i].name) == wanted) found.push_back(i);
    }
    return found;
}

std::optional<std::size_t> TableHead::picture_column() const {
    for (std::size_t i = 0; i < columns.size(); ++i) {
        if (columns[i].holds == Holds::Pictures) return i;
    }
    return std::nullopt;
}

bool TableHead::is_index(std::size_t column) const {
    return column == 0 && (columns[0].name.empty() || columns[0].name == "Unnamed: 0");
}

std::string TableHead::likely_label() const {
    for (const std::string_view name : kLabelNames) {
        const std::vector<std::size_t> found = columns_named(std::string(name));
        if (!found.empty()) return columns[found.front()].name;
    }
    // Beside pictures, the only other column; beside numbers, a last column that is the only one of text.
    const std::optional<std::size_t> pictures = picture_column();
    std::vector<std::size_t> others;
    for (std::size_t i = 0; i < columns.size(); ++i) {
        const Holds holds = columns[i].holds;
        if (!is_index(i) && (holds == Holds::Text || (pictures && holds == Holds::Numbers)))
            others.push_back(i);
    }
    return others.size() == 1 && (pictures || others[0] + 1 == columns.size()) ? columns[others[0]].name : "";
}

std::string TableHead::describe(std::size_t column) const {
    const bool is_named = header_line > 0 && !columns[column].name.empty();
    return fmt::format("column {}{}", column + 1,
                       is_named ? " (" + quoted_cell(columns[column].name) + ")" : "");
}

}  // namespace feedscope
