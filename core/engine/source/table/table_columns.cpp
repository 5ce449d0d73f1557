#include "feedscope/source/table/table_columns.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "feedscope/base/error.h"
#include "feedscope/source/files/data_names.h"
#include "feedscope/source/table/json_fields.h"
#include "feedscope/source/table/table_cells.h"

namespace feedscope {
namespace {

using Columns = std::vector<std::size_t>;

bool has(std::span<const std::size_t> columns, std::size_t column) {
    return std::ranges::find(columns, column) != columns.end();
}

std::vector<std::string> names_of(const Table& table, const Columns& columns) {
    std::vector<std::string> names(columns.size());
    std::ranges::transform(columns, names.begin(),
                           [&](std::size_t column) { return table.columns[column].name; });
    return names;
}

std::size_t column_named(const Reading& reading, const Table& table, std::string_view key,
                         const std::string& name) {
    if (const std::optional<std::size_t> found = table.find(name)) return *found;
    throw ConfigError(fmt::format("source.{}: {} has no column {}; {} {}", key,
                                  reading.settings.path.string(), in_quotes(name),
                                  table.header_line > 0 ? fmt::format("line {} names", table.header_line)
                                                        : "it has no header, so its columns are",
                                  some_names(table.names())));
}

template <class Cells>
bool cells_correspond(const Cells& one, const Cells& other) {
    std::unordered_map<std::string_view, std::string_view> forth;
    std::unordered_map<std::string_view, std::string_view> back;
    for (std::size_t row = 0; row < one.size(); ++row) {
        if (says_missing(one[row]) || says_missing(other[row])) continue;
        if (forth.try_emplace(one[row], other[row]).first->second != other[row] ||
            back.try_emplace(other[row], one[row]).first->second != one[row])
            return false;
    }
    return forth.size() > 1;
}

struct Spread {
    explicit Spread(const TableColumn& column) {
        std::unordered_map<std::string_view, std::size_t> counts;
        for (std::size_t row = 0; row < column.size(); ++row) {
            commonest = std::max(commonest, ++counts[column[row]]);
            spaces += std::ranges::count(column[row], ' ');
        }
        distinct = counts.size();
    }

    std::size_t distinct = 0;
    std::size_t commonest = 0;
    std::size_t spaces = 0;
};

bool are_equal(const TableColumn& one, const TableColumn& other) {
    for (std::size_t row = 0; row < one.size(); ++row) {
        if (one[row] != other[row] && (!number_in(one[row]) || number_in(one[row]) != number_in(other[row])))
            return false;
    }
    return true;
}

// Of columns that could each be the label: its number and its name are one label.
Columns without_copies(const Table& table, const Columns& columns) {
    Columns kept;
    for (const std::size_t column : columns) {
        const TableColumn& cells = table.columns[column];
        const auto is_original = [&](std::size_t earlier) {
            const TableColumn& other = table.columns[earlier];
            return are_equal(cells, other) ||
                   (cells_correspond(cells, other) &&
                    (cells.holds != other.holds || 2 * Spread(cells).distinct <= cells.size()));
        };
        if (std::ranges::none_of(kept, is_original)) kept.push_back(column);
        if (kept.size() > 16) break;
    }
    return kept;
}

bool holds_categories(const TableColumn& column) {
    if (column.holds != Holds::Text || column[0] == kNestedJson) return false;
    const bool may_be_date = column[0].find_first_of("0123456789") == 0 && column[0].size() >= 8;
    return !may_be_date && 3 * Spread(column).distinct <= 2 * column.size();
}

bool holds_captions(const TableColumn& column) {
    return has_word(column.name, {"text", "caption", "prompt", "description", "url"}) ||
           column[0] == kNestedJson || Spread(column).spaces > 3 * column.size();
}

// Where no column is named as the label.
Columns possible_labels(const Table& table, std::span<const std::size_t> pictures) {
    Columns others;
    for (std::size_t i = 0; i < table.columns.size(); ++i) {
        const TableColumn& column = table.columns[i];
        if (has(pictures, i) || column.holds == Holds::Nothing || column.holds == Holds::Pictures) continue;
        if (named_as_id(column.name) && Spread(column).distinct == column.size()) continue;
        if (!pictures.empty() && (holds_captions(column) || split_of(column.name) != Split::None ||
                                  has_word(column.name, {"split", "fold", "set", "usage"})))
            continue;
        others.push_back(i);
    }
    if (!pictures.empty()) return without_copies(table, others);
    // A label comes first or last, and numbers alone may well have none.
    if (others.size() < 2) return {};
    Columns ends;
    for (const std::size_t column : {others.back(), others.front()}) {
        if (holds_categories(table.columns[column])) ends.push_back(column);
    }
    const auto last_number = std::find_if(others.rbegin(), others.rend(), [&](std::size_t i) {
        return table.columns[i].holds == Holds::Numbers;
    });
    if (!ends.empty() && last_number != others.rend()) ends.push_back(*last_number);
    return ends;
}

// It would give the answer away. With few rows, any column may look so.
bool copies_label(const TableColumn& column, const TableColumn& label, const Spread& spread) {
    constexpr std::size_t kEnoughRows = 12;
    if (!named_as_labels({&column.name, 1}).empty() && column.name.size() > 1)
        return cells_correspond(column, label);
    if (label.size() < kEnoughRows || label.size() - spread.commonest < kEnoughRows / 3) return false;
    return are_equal(column, label) ||
           (3 * spread.distinct <= label.size() && cells_correspond(column, label));
}

Columns listed_features(const Reading& reading, const Table& table, std::span<const std::size_t> pictures,
                        std::optional<std::size_t> label) {
    Columns features;
    for (const std::string& name : reading.settings.columns) {
        const std::size_t column = column_named(reading, table, "columns", name);
        if (has(pictures, column) || column == label) continue;
        if (table.columns[column].holds > Holds::Numbers) {
            throw ConfigError(fmt::format(
                "source.columns: {} of {} holds text, and only numbers and pictures are delivered",
                table.describe(column), reading.settings.path.string()));
        }
        features.push_back(column);
    }
    return features;
}

Columns trained_features(const Reading& reading, const Table& table, std::optional<std::size_t> label,
                         const Training& training) {
    Columns features;
    std::vector<std::string> lacking;
    for (const std::string& name : training.columns) {
        const std::optional<std::size_t> column = table.find(name);
        if (column && column != label) features.push_back(*column);
        if (!column) lacking.push_back(name);
    }
    // A competition's test data lacks just the label.
    if (lacking.size() <= (label || !training.label.empty() ? 0 : 1)) return features;
    reading.refuse(
        fmt::format("it lacks {} of the training split; set source.columns to those that both have",
                    some_names(lacking)));
}

Columns own_features(Reading& reading, const Table& table, std::optional<std::size_t> label) {
    const Spread spread(table.columns[label.value_or(0)]);
    Columns features;
    Columns ids;
    Columns copies;
    for (std::size_t i = 0; i < table.columns.size(); ++i) {
        const TableColumn& column = table.columns[i];
        if (i == label || column.holds != Holds::Numbers) continue;
        const bool is_copy = label && copies_label(column, table.columns[*label], spread);
        (is_copy ? copies : named_as_id(column.name) ? ids : features).push_back(i);
    }
    if (features.empty() && !copies.empty()) {
        reading.warn("it has no other features than these, which give the label away: " +
                     some_names(names_of(table, copies)));
        std::swap(features, copies);
    }
    if (!ids.empty()) reading.note("left out, for being ids: " + some_names(names_of(table, ids)));
    if (!copies.empty())
        reading.note("left out, for giving the label away: " + some_names(names_of(table, copies)));
    return features;
}

}  // namespace

bool correspond(std::span<const std::string_view> one, std::span<const std::string_view> other) {
    return cells_correspond(one, other);
}

std::optional<std::size_t> choose_label(Reading& reading, const Table& table,
                                        std::span<const std::size_t> pictures,
                                        const std::optional<Training>& training) {
    std::string& setting = reading.settings.label;
    const auto choose = [&](std::optional<std::size_t> column, std::string reason) {
        setting = column ? table.columns[*column].name : std::string(SourceSettings::kNoLabel);
        reading.chose("label", std::move(reason));
        return column;
    };
    if (!reading.wants_label()) return choose(std::nullopt, "");
    if (!setting.empty()) return choose(column_named(reading, table, "label", setting), "");
    const auto is_of_box = [](const TableColumn& column) {
        return has_word(column.name, {"xmin", "bbox"}) || without_split(column.name) == "x_min";
    };
    if (!pictures.empty() && std::ranges::any_of(table.columns, is_of_box) &&
        Spread(table.columns[pictures[0]]).commonest > 1) {
        reading.refuse(
            R"(it has a row for each box, and boxes are not read; set source.label to a column to make each row a sample, )"
            R"(or read the pictures' folder with source.kind = "images")");
    }
    if (training && !training->label.empty()) {
        const std::optional<std::size_t> same = table.find(training->label);
        if (same && table.columns[*same].holds != Holds::Nothing) return choose(same, "as in training");
    }

    Columns named = named_as_labels(table.names());
    std::erase_if(named, [&](std::size_t column) {
        return has(pictures, column) || table.columns[column].holds == Holds::Nothing;
    });
    named = without_copies(table, named);
    if (named.size() == 1) return choose(named[0], "by its name");
    const bool is_settled =
        (training && !training->label.empty()) || (pictures.empty() && !reading.settings.columns.empty());
    const Columns possible = !named.empty() || is_settled ? named : possible_labels(table, pictures);
    if (possible.size() == 1 && !pictures.empty()) return choose(possible[0], "the only other column");
    if (possible.empty())
        return pictures.empty() ? choose(std::nullopt, "no column is named as a label") : std::nullopt;

    const std::string doubt = "may be any of " + some_names(names_of(table, possible));
    if (reading.is_draft && named.empty() && pictures.empty()) return choose(std::nullopt, "it " + doubt);
    reading.refuse("the label " + doubt +
                   R"(; set source.label to one of them, to another column, or to "none")");
}

Columns choose_features(Reading& reading, const Table& table, std::span<const std::size_t> pictures,
                        std::optional<std::size_t> label, const std::optional<Training>& training) {
    std::vector<std::string>& setting = reading.settings.columns;
    const bool is_listed = !setting.empty();
    const Columns features = is_listed           ? listed_features(reading, table, pictures, label)
                             : !pictures.empty() ? Columns()
                             : training && !training->columns.empty()
                                 ? trained_features(reading, table, label, *training)
                                 : own_features(reading, table, label);
    if (features.empty() && pictures.empty()) {
        reading.refuse(
            fmt::format("expected a column of picture paths or columns of numbers other than ids and the "
                        "label, found only {}; "
                        "if one names pictures, set source.pictures to their folder",
                        some_names(table.names())));
    }
    Columns delivered(pictures.begin(), pictures.end());
    delivered.insert(delivered.end(), features.begin(), features.end());
    std::vector<bool> is_used(table.columns.size());
    for (const std::size_t column : delivered) is_used[column] = true;
    Columns unused;
    for (std::size_t i = 0; i < table.columns.size() && !is_listed; ++i) {
        const TableColumn& column = table.columns[i];
        const bool is_said = column.holds == Holds::Numbers && pictures.empty() && !training;
        if (!is_used[i] && i != label && column.holds != Holds::Nothing && !is_said &&
            !named_as_id(column.name))
            unused.push_back(i);
    }
    if (!unused.empty()) {
        const std::string text =
            fmt::format("left out{}: {}", pictures.empty() && !training ? ", for not holding numbers" : "",
                        some_names(names_of(table, unused)));
        if (label && !pictures.empty())
            reading.note(text);
        else
            reading.warn(text + (label ? "" : "; source.label makes one the label"));
    }
    setting = names_of(table, delivered);
    reading.chose("columns");
    return features;
}

}  // namespace feedscope
