#include "feedscope/source/table/summary_rows.h"

#include <algorithm>
#include <cmath>

#include "feedscope/source/files/data_names.h"
#include "feedscope/source/table/table_cells.h"

namespace feedscope {
namespace {

constexpr std::size_t kMostAtTheEnd = 6;

struct SummedRows {
    std::size_t begin;
    std::size_t end;
};

bool says_summary(std::string_view cell) {
    return words_of(cell).size() <= 3 && !cell.empty() &&
           has_word(cell, {"total", "totals", "sum", "mean", "average", "avg", "median", "std", "stdev",
                           "summe", "gesamt", "mittelwert", "durchschnitt", "moyenne", "totale", "totaal",
                           "gemiddelde", "promedio"});
}

// How a cell stands to those of the samples in its column.
struct Standing {
    Standing(const TableColumn& column, std::size_t row, SummedRows samples) {
        const std::string_view cell = column[row];
        const std::optional<double> value = number_in(cell);
        double sum = 0;
        double terms = 0;
        bool varies = false;
        for (std::size_t other = samples.begin; other < samples.end; ++other) {
            recurs |= column[other] == cell;
            varies |= column[other] != column[samples.begin];
            const std::optional<double> term = number_in(column[other]);
            sum += term.value_or(0);
            terms += term ? 1 : 0;
        }
        is_among_numbers = 2 * terms > static_cast<double>(samples.end - samples.begin);
        if (!value || terms < 2) return;
        // Half of its last decimal.
        const std::size_t mark = cell.find_first_of(".,");
        const double rounding =
            mark == std::string_view::npos ? 0 : 0.5 * std::pow(0.1, cell.size() - mark - 1);
        const auto equals = [&](double exact) {
            return std::abs(exact - *value) <= rounding + 1e-9 * std::abs(exact);
        };
        agrees = equals(sum) || equals(sum / terms);
        is_evidence = agrees && varies;
        is_sum = equals(sum) && varies && !recurs;
    }

    bool recurs = false;
    bool is_among_numbers = false;
    bool agrees = false;  // with their sum or their mean
    bool is_evidence = false;
    bool is_sum = false;
};

// A word alone may be a name or a class, and one column may add up by chance.
bool summarises(const Table& table, std::size_t row, SummedRows samples) {
    const auto is_word = [&](const TableColumn& column) { return says_summary(column[row]); };
    const bool may_be_marked = std::ranges::any_of(table.columns, is_word);
    bool is_marked = false;
    bool stands_out = false;
    std::size_t evidence = 0;
    std::size_t sums = 0;
    for (const TableColumn& column : table.columns) {
        const Standing cell(column, row, samples);
        if (is_word(column) && !cell.recurs) {
            if (cell.is_among_numbers) return true;
            is_marked = true;
        } else if (number_in(column[row])) {
            if (!cell.agrees && !may_be_marked && !named_as_id(column.name)) return false;
        } else if (cell.recurs && !column[row].empty() && !may_be_marked) {
            return false;
        }
        stands_out |= !cell.recurs && column[row].empty();
        evidence += cell.is_evidence ? 1 : 0;
        sums += cell.is_sum ? 1 : 0;
    }
    if (is_marked && evidence > 0) return true;
    const std::size_t terms = samples.end - samples.begin;
    // Each column that agrees, a cell that only this row leaves empty, and many rows all make chance less
    // likely.
    return !may_be_marked && terms >= 3 && evidence > 0 &&
           evidence + sums + (stands_out ? 1 : 0) + (terms >= 8 && sums > 0 ? 1 : 0) >=
               (stands_out || sums > 0 ? 3 : 4);
}

// Such as "Source: …", alone in a row of a wider table.
bool is_note(const Table& table, std::size_t row) {
    const auto is_filled = [&](const TableColumn& column) { return !column[row].empty(); };
    return table.columns.size() > 2 && holds_of(table.columns[0][row]) == Holds::Text &&
           std::ranges::count_if(table.columns, is_filled) == 1;
}

bool has_word_for_summary(const Table& table, std::size_t row, SummedRows samples) {
    return std::ranges::any_of(table.columns, [&](const TableColumn& column) {
        return says_summary(column[row]) && !Standing(column, row, samples).recurs;
    });
}

}  // namespace

std::set<std::size_t> rows_that_are_no_samples(const Table& table) {
    std::set<std::size_t> rows;
    for (std::size_t row = 0; row < table.size() && table.header_line > 0; ++row) {
        const auto is_name = [&](const TableColumn& column) {
            return column[row] == column.name && !number_in(column.name);
        };
        if (std::ranges::all_of(table.columns, is_name)) rows.insert(row);
    }
    SummedRows samples{0, table.size()};
    while (samples.end > 2 && table.size() - samples.end < kMostAtTheEnd && is_note(table, samples.end - 1))
        --samples.end;

    // Of several at the end, one has to add up, and a median or a deviation beside it is told by its word.
    for (std::size_t count = std::min(kMostAtTheEnd, samples.end - std::min<std::size_t>(samples.end, 2));
         count > 0; --count) {
        const SummedRows above{0, samples.end - count};
        bool adds_up = false;
        std::size_t row = above.end;
        for (; row < samples.end; ++row) {
            const bool is_summary = summarises(table, row, above);
            if (!is_summary && !has_word_for_summary(table, row, above)) break;
            adds_up |= is_summary;
        }
        if (row < samples.end || !adds_up) continue;
        samples = above;
        break;
    }
    if (samples.end > 2 && has_word_for_summary(table, 0, {1, samples.end}) &&
        summarises(table, 0, {1, samples.end}))
        rows.insert(0);
    for (std::size_t row = samples.end; row < table.size(); ++row) rows.insert(row);
    return rows;
}

}  // namespace feedscope
