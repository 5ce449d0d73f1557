#include "feedscope/source/table/table.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>
#include <unordered_map>

#include "feedscope/base/machine.h"
#include "feedscope/base/text.h"
#include "feedscope/source/files/data_files.h"
#include "feedscope/source/files/data_names.h"
#include "feedscope/source/images/picture_files.h"
#include "feedscope/source/table/csv_reader.h"
#include "feedscope/source/table/json_fields.h"
#include "feedscope/source/table/summary_rows.h"
#include "feedscope/source/unicode_text.h"

namespace feedscope {
namespace {

class TableBuilder {
public:
    TableBuilder(const Reading& reading, Table& table) : reading_(reading), table_(table) {}

    void add(const std::vector<std::string>& cells, std::int64_t line) {
        // A cell's end and its number take this much.
        constexpr std::int64_t kUpkeep = 8;
        bool fits = true;
        for (std::size_t i = 0; i < table_.columns.size(); ++i) {
            const std::string_view cell = i < cells.size() ? std::string_view(cells[i]) : "";
            fits &= table_.columns[i].add(cell);
            bytes_ += std::ssize(cell) + kUpkeep;
        }
        table_.places.push_back(std::ssize(table_.lines));
        table_.lines.push_back(line);
        bytes_ += 4 * kUpkeep;
        if (fits && bytes_ <= most_bytes_) return;
        reading_.refuse(
            fmt::format("line {}: a table may take half of the available memory, {}, and this one needs "
                        "more; save it as .npy, which is read where it lies",
                        line, format_bytes(most_bytes_)));
    }

    void add_fault(std::int64_t line, const std::string& fault, const std::vector<std::string>& cells = {}) {
        bytes_ += 2 * std::ssize(fault);
        add(cells, line);
        table_.faults.emplace(table_.places.back(), fmt::format("line {}: {}", line, fault));
    }

private:
    const Reading& reading_;
    Table& table_;
    std::int64_t bytes_ = 0;
    std::int64_t most_bytes_ = available_memory() / 2;
};

// A bare name may have spaces in it too, which only the other rows show.
void join_path(CsvRow& row, std::size_t width) {
    if (row.cells.size() <= width || !named_as_picture(row.cells[row.cells.size() - width])) return;
    const auto end = row.cells.end() - static_cast<std::ptrdiff_t>(width) + 1;
    row.cells.front() = fmt::to_string(fmt::join(row.cells.begin(), end, " "));
    row.cells.erase(row.cells.begin() + 1, end);
}

void name_columns(Table& table, const std::vector<std::string>& names) {
    std::unordered_map<std::string, int> uses;
    for (std::string name : names) {
        // Under the name that pandas gives the row numbers which it wrote.
        if (name.empty())
            name = table.columns.empty() && table.header_line > 0 ? "Unnamed: 0"
                                                                  : std::to_string(table.columns.size() + 1);
        if (const int earlier = uses[name]++; earlier > 0) name += fmt::format(".{}", earlier);
        table.columns.emplace_back().name = std::move(name);
    }
}

void read_separated(Reading& reading, std::size_t most_rows, Table& table) {
    const TableHead head = TableHead::of(reading.settings);
    table.separator = head.separator;
    table.header_line = head.header_line;
    name_columns(table, head.names);
    if (head.header_line == 0 || head.is_doubtful) {
        reading.settings.header = head.header_line > 0;
        reading.chose("header", head.header_line > 0
                                    ? fmt::format("line {} names the columns", head.header_line)
                                    : fmt::format("the columns are named 1 to {}", head.names.size()));
    }
    if (head.has_title)
        reading.note(
            fmt::format("line {} is the header, and what is above it is left out", head.header_line));

    const std::size_t width = table.columns.size();
    TableBuilder builder(reading, table);
    for_each_row(reading.settings.path, table.separator, [&](CsvRow& row) {
        if (row.line <= head.header_line || (table.separator == ' ' && row.cells[0].starts_with('#')))
            return true;
        if (head.ends_in_words && row.cells.size() > 2)
            row.cells = {row.cells[0],
                         fmt::to_string(fmt::join(row.cells.begin() + 1, row.cells.end(), " "))};
        if (table.separator == ' ') join_path(row, width);
        if (row.cells.size() >= width && row.used_width() <= width) {
            builder.add(row.cells, row.line);
        } else {
            builder.add_fault(
                row.line,
                fmt::format("expected {}, found {}", format_counted(std::ssize(table.columns), "cell"),
                            row.cells.size()),
                row.cells);
        }
        return table.size() < most_rows;
    });
}

void read_json_lines(const Reading& reading, std::size_t most_rows, Table& table) {
    constexpr std::size_t kMostKeys = 4096;
    table.header_line = 1;
    TableBuilder builder(reading, table);
    std::unordered_map<std::string, std::size_t> places;
    const auto add_line = [&](std::string_view text, std::int64_t line) {
        if (trimmed(text).empty()) return;
        const std::optional<JsonFields> fields = json_fields(text);
        if (!fields) return builder.add_fault(line, "expected a JSON object");
        std::vector<std::string> cells(table.columns.size());
        for (const auto& [key, value] : *fields) {
            if (places.try_emplace(key, cells.size()).second) {
                if (places.size() > kMostKeys)
                    reading.refuse(
                        fmt::format("line {}: expected at most {} keys, found more", line, kMostKeys));
                table.columns.emplace_back().name = key;
                while (table.columns.back().size() < table.size()) table.columns.back().add("");
                cells.emplace_back();
            }
            cells[places[key]] = value;
        }
        builder.add(cells, line);
    };
    const std::unique_ptr<TextReader> text = open_text(reading.settings.path);
    std::string pending;
    std::int64_t line = 0;
    for (std::string_view piece; table.size() < most_rows && !(piece = text->next()).empty();
         pending += piece) {
        for (std::size_t end = 0; (end = piece.find('\n')) != std::string_view::npos;
             piece.remove_prefix(end + 1))
            add_line(std::exchange(pending, {}).append(piece.substr(0, end)), ++line);
    }
    if (table.size() < most_rows) add_line(pending, ++line);
}

// A slip or two among numbers makes unreadable rows; more make a column of text, as ticket numbers are.
Holds content_of(const Table& table, const TableColumn& column) {
    constexpr std::size_t kEnoughRows = 10'000;
    std::array<std::size_t, 4> counts{};
    const auto& [nothing, numbers, pictures, text] = counts;
    // A long column that is all numbers so far is sampled from there on.
    for (std::size_t row = 0;
         row<table.size(); row += numbers> kEnoughRows && pictures + text == 0 ? 97 : 1) {
        if (table.faults.empty() || table.is_whole(row))
            ++counts[static_cast<std::size_t>(holds_of(column[row]))];
    }

    if (pictures > 0 && pictures >= std::max(numbers, text)) return Holds::Pictures;
    if (numbers > text + pictures && text + pictures <= 1 + numbers / 100) return Holds::Numbers;
    return text + pictures > 0 ? Holds::Text : Holds::Nothing;
}

void erase_rows(Table& table, const std::set<std::size_t>& rows) {
    if (rows.empty()) return;
    for (TableColumn& column : table.columns) {
        TableColumn kept;
        kept.name = column.name;
        for (std::size_t row = 0; row < table.size(); ++row) {
            if (!rows.contains(row)) kept.add(column[row]);
        }
        column = std::move(kept);
    }
    for (const std::size_t row : rows) table.faults.erase(table.places[row]);
    for (std::vector<std::int64_t>* each : {&table.places, &table.lines}) {
        for (const std::size_t row : rows) (*each)[row] = -1;
        std::erase(*each, -1);
    }
}

}  // namespace

std::vector<std::string_view> TableColumn::cells() const {
    std::vector<std::string_view> cells(size());
    for (std::size_t row = 0; row < size(); ++row) cells[row] = (*this)[row];
    return cells;
}

bool TableColumn::add(std::string_view cell) {
    text_ += cell;
    ends_.push_back(static_cast<std::uint32_t>(text_.size()));
    return text_.size() <= UINT32_MAX;
}

Table Table::read(Reading& reading, std::int64_t most_rows) {
    Table table;
    if (extension_of(reading.settings.path.native()) == ".jsonl") {
        read_json_lines(reading, most_rows, table);
    } else {
        read_separated(reading, most_rows, table);
    }
    if (table.size() == 0) reading.refuse("the file is empty");
    const std::set<std::size_t> others = rows_that_are_no_samples(table);
    if (!others.empty()) {
        reading.note(
            fmt::format("left out, for being totals, notes or a repeated header: {}, the first on line {}",
                        format_counted(std::ssize(others), "row"), table.lines[*others.begin()]));
    }
    erase_rows(table, others);
    if (table.faults.size() == table.size())
        reading.refuse("no row can be read" +
                       (table.faults.empty() ? "" : "; " + table.faults.begin()->second));
    for (TableColumn& column : table.columns) column.holds = content_of(table, column);
    return table;
}

std::vector<std::string_view> Table::of_whole_rows(std::vector<std::string_view> cells) const {
    for (std::size_t row = 0; row < cells.size(); ++row) {
        if (!is_whole(row)) cells[row] = "";
    }
    return cells;
}

std::vector<std::string> Table::names() const {
    std::vector<std::string> names(columns.size());
    std::ranges::transform(columns, names.begin(), &TableColumn::name);
    return names;
}

std::optional<std::size_t> Table::find(const std::string& name) const {
    auto found = std::ranges::find(columns, name, &TableColumn::name);
    if (found == columns.end())
        found = std::ranges::find(columns, folded(trimmed(name)),
                                  [](const TableColumn& column) { return folded(column.name); });
    return found == columns.end() ? std::nullopt : std::optional<std::size_t>(found - columns.begin());
}

std::string Table::describe(std::size_t column) const {
    return fmt::format("column {}{}", column + 1,
                       header_line > 0 ? " (" + in_quotes(columns[column].name) + ")" : "");
}

}  // namespace feedscope
