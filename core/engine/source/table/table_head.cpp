#include "feedscope/source/table/table_head.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>
#include <span>
#include <tuple>

#include "feedscope/base/units.h"
#include "feedscope/source/files/data_names.h"
#include "feedscope/source/images/picture_files.h"
#include "feedscope/source/table/csv_reader.h"
#include "feedscope/source/table/table_cells.h"
#include "feedscope/source/unicode_text.h"

namespace feedscope {
namespace {

using Rows = std::span<const CsvRow>;

struct FirstRows {
    char separator = ',';
    std::vector<CsvRow> rows;
    std::exception_ptr fault;  // of the quotes, which ended the rows early
};

FirstRows first_rows(const std::string& file, char separator) {
    constexpr std::size_t kMostRows = 1000;
    constexpr std::size_t kFewestRows = 4;
    constexpr std::int64_t kEnoughBytes = kMiB;
    FirstRows first{separator};
    std::int64_t bytes = 0;
    try {
        for_each_row(file, first.separator, [&](CsvRow& row) {
            for (const std::string& cell : row.cells) bytes += std::ssize(cell) + 1;
            first.rows.push_back(std::move(row));
            return first.rows.size() < (bytes > kEnoughBytes ? kFewestRows : kMostRows);
        });
    } catch (const CsvQuoteError&) {
        first.fault = std::current_exception();
    }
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

std::int64_t values_in_last(const FirstRows& first) {
    if (first.rows.empty()) return 0;
    return std::ranges::count_if(first.rows[first.rows.size() * 3 / 4].cells, [](const std::string& cell) {
        return number_in(cell) || named_as_picture(cell);
    });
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
    // Spaces are in text too, so they separate only where nothing else leaves values.
    if (const std::int64_t values = values_in_last(best); values == 0 || fit(best) == 0) {
        FirstRows spaced = first_rows(file, ' ');
        if (fit(spaced) > 0 && values_in_last(spaced) > values) best = std::move(spaced);
    }
    if (best.fault) std::rethrow_exception(best.fault);
    return best;
}

// What most of each column's cells hold.
std::vector<Holds> columns_of(Rows rows, std::size_t width) {
    std::vector<std::array<std::size_t, 4>> counts(width);
    for (const CsvRow& row : rows) {
        for (std::size_t i = 0; i < std::min(width, row.cells.size()); ++i) {
            const Holds holds = holds_of(row.cells[i]);
            if (holds != Holds::Nothing) ++counts[i][static_cast<std::size_t>(holds)];
        }
    }
    std::vector<Holds> columns(width);
    for (std::size_t i = 0; i < width; ++i)
        columns[i] =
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
        for (const Holds column : columns_) values_ += holds_values(column) ? 1 : 0;
    }

    std::size_t width() const { return width_; }

    // The place of the header among the rows.
    std::optional<std::size_t> find() const {
        if (values_ == 0) return 0;
        std::optional<std::size_t> best;
        for (std::size_t i = 0; i < rows_.size(); ++i) {
            if (values_in(i) == values_ && !names_label(i) && !counts_columns(i)) break;
            if (!best || rank_of(i) > rank_of(*best)) best = i;
        }
        return best && may_be_header(*best) ? best : std::nullopt;
    }

    bool is_doubtful(std::size_t row) const {
        return values_in(row) > 0 && !names_label(row) && !has_corner(row);
    }

private:
    static bool holds_values(Holds column) { return column == Holds::Numbers || column == Holds::Pictures; }

    Rows lower_half() const { return rows_.subspan(rows_.size() / 2); }

    // How many cells hold what the number and picture columns do.
    std::size_t values_in(std::size_t row) const {
        const std::vector<std::string>& cells = rows_[row].cells;
        std::size_t count = 0;
        for (std::size_t i = 0; i < std::min(width_, cells.size()); ++i)
            count += holds_values(columns_[i]) && holds_of(cells[i]) == columns_[i] ? 1 : 0;
        return count;
    }

    // A class may be called "target" too, but then it recurs.
    bool names_label(std::size_t row) const {
        const std::vector<std::string>& cells = rows_[row].cells;
        for (std::size_t i = 0; i < cells.size(); ++i) {
            if (number_in(cells[i]) || cells[i].empty()) continue;
            if (folded(cells[i]) != label_ &&
                (cells[i].size() == 1 || named_as_labels({&cells[i], 1}).empty()))
                continue;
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
        if (cells.size() < 2 || !cells[0].empty()) return false;
        if (cells[1] == "0") return true;
        std::set<std::string_view> below{""};
        const auto is_new = [&](const CsvRow& other) { return below.insert(other.cells[0]).second; };
        const auto falls = [](const std::string& one, const std::string& next) {
            return !(number_in(one) < number_in(next));
        };
        return cells.size() > 2 && std::adjacent_find(cells.begin() + 1, cells.end(), falls) == cells.end() &&
               std::ranges::all_of(rows_.subspan(row + 1), is_new);
    }

    // Those of the number columns, if they are whole and rise evenly.
    std::vector<double> even_steps_in(std::size_t row) const {
        const std::vector<std::string>& cells = rows_[row].cells;
        std::vector<double> numbers;
        for (std::size_t i = 0; i < std::min(width_, cells.size()); ++i) {
            if (columns_[i] != Holds::Numbers) continue;
            if (cells[i].empty() || cells[i].find_first_not_of("0123456789") != std::string::npos) return {};
            const std::size_t before = numbers.size();
            numbers.push_back(number_in(cells[i]).value_or(0));
            if (before >= 1 && numbers[before] <= numbers[before - 1]) return {};
            if (before >= 2 && numbers[before] - numbers[before - 1] != numbers[1] - numbers[0]) return {};
        }
        return numbers;
    }

    // As pandas' 0,1,2 do, or years, above rows of another sort.
    bool counts_columns(std::size_t row) const {
        const std::vector<double> numbers = even_steps_in(row);
        if (numbers.size() < 2 || row + 1 >= rows_.size()) return false;
        if (numbers.size() > 2 && !even_steps_in(row + 1).empty()) return false;
        bool has_fractions = false;
        bool stands_apart = true;
        for (const CsvRow& below : rows_.subspan(row + 1)) {
            for (const std::string& cell : below.cells) {
                const double value = number_in(cell).value_or(0);
                has_fractions |= cell.find_first_of(".,") != std::string::npos && is_meant_as_number(cell);
                stands_apart &= value < 0.9 * numbers.front() || value > 1.1 * numbers.back();
            }
        }
        const bool counts = numbers.back() - numbers.front() + 1 == static_cast<double>(numbers.size());
        if (counts && numbers.front() == 0) return numbers.size() > 2 || has_fractions;
        if (counts && numbers.front() >= 1800 && numbers.back() <= 2100)
            return numbers.size() > 2 || stands_apart;
        return numbers.size() > 3 || (numbers.size() == 3 && stands_apart && has_fractions);
    }

    // A first row that only has gaps is a sample.
    bool may_be_header(std::size_t row) const {
        const std::vector<std::string>& cells = rows_[row].cells;
        for (std::size_t i = 0; i < std::min(width_, cells.size()); ++i) {
            if (holds_values(columns_[i]) && holds_of(cells[i]) == Holds::Text) return true;
        }
        return names_label(row) || has_corner(row) || counts_columns(row);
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
    std::vector<Holds> columns_;
    std::size_t values_ = 0;
};

// As in "1025794 Cessna 172" and "1340192 A300B4".
bool has_words_after_ids(Rows rows) {
    const auto fits = [](const CsvRow& row) {
        return row.cells.size() > 1 && (number_in(row.cells[0]) || named_as_picture(row.cells[0])) &&
               !named_as_picture(row.cells.back());
    };
    const auto has_word = [](const CsvRow& row) { return holds_of(row.cells[1]) == Holds::Text; };
    const CommonWidth common = commonest(rows, [](const CsvRow& row) { return row.cells.size(); });
    return std::ranges::all_of(rows, fits) && common.rows < rows.size() &&
           2 * std::ranges::count_if(rows, has_word) > std::ssize(rows);
}

// R, and CelebA's lists, leave the first column without a name.
void name_row_names(std::vector<CsvRow>& rows) {
    const std::size_t width = commonest(rows, [](const CsvRow& row) { return row.cells.size(); }).width;
    const auto first = std::ranges::find(rows, width, [](const CsvRow& row) { return row.cells.size(); });
    if (first == rows.begin() || width < 3) return;
    std::vector<std::string>& above = (first - 1)->cells;
    const auto is_name = [](const std::string& cell) { return holds_of(cell) == Holds::Text; };
    if (above.size() + 1 == width && std::ranges::all_of(above, is_name) &&
        !std::ranges::all_of(first->cells, is_name) && !above[0].starts_with('#'))
        above.emplace(above.begin());
}

// `rows` starts with the header.
std::vector<std::string> names_of(const std::string& file, Rows rows, std::size_t width) {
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
    std::vector<std::string> names = header.cells;
    names.resize(std::max(width, header.used_width()));
    return names;
}

}  // namespace

Holds holds_of(std::string_view cell) {
    if (number_in(cell)) return Holds::Numbers;
    if (says_missing(cell)) return Holds::Nothing;
    if (is_meant_as_number(cell)) return Holds::Numbers;
    return named_as_picture(cell) ? Holds::Pictures : Holds::Text;
}

TableHead TableHead::of(const SourceSettings& settings) {
    FirstRows first = first_rows(settings.path);
    if (first.separator == ' ' && has_words_after_ids(first.rows))
        return {.separator = ' ', .ends_in_words = true, .names = std::vector<std::string>(2)};
    if (first.separator == ' ') name_row_names(first.rows);
    const Rows rows = first.rows;
    if (rows.empty()) throw DataError(settings.path, "the file is empty");
    const HeaderSearch search(rows, settings.label);
    std::optional<std::size_t> header = search.find();
    // Between spaces, a title or a comment falls into any number of cells.
    if (first.separator == ' ' && header && rows[*header].cells.size() != search.width()) header.reset();
    if (settings.header) header = *settings.header ? std::optional(header.value_or(0)) : std::nullopt;
    if (header) {
        return {first.separator, rows[*header].line,
                *header > 0,     search.is_doubtful(*header),
                false,           names_of(settings.path, rows.subspan(*header), search.width())};
    }
    std::size_t width = search.width();
    for (const CsvRow& row : rows) {
        if (first.separator != ' ' && row.cells.size() == rows.front().cells.size())
            width = std::max(width, row.used_width());
    }
    return {.separator = first.separator, .names = std::vector<std::string>(width)};
}

}  // namespace feedscope
