#include "feedscope/source/table/table_values.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "feedscope/base/error.h"
#include "feedscope/source/table/table_cells.h"

namespace feedscope {
namespace {

constexpr std::string_view kMissingRemedy = R"(set source.missing to "skip" the row, "nan" or a number)";

class SampleBuilder {
public:
    SampleBuilder(Reading& reading, const Table& table, const ChosenColumns& chosen,
                  const std::optional<Training>& training)
        : reading_(reading), table_(table), chosen_(chosen), fill_(number_in(reading.settings.missing)) {
        const bool is_wide =
            has_wide_numbers(reading, table, chosen.features) || (training && training->has_wide_numbers);
        if (is_wide) reading.note("the features are float64, since float32 would round their whole numbers");
        list_.feature_type = {is_wide ? Dtype::Float64 : Dtype::Float32, {std::ssize(chosen.features)}};
        list_.features.reserve(table.size() * list_.feature_type.bytes());
        if (!chosen.label && !chosen.has_label_in_path) return;

        const std::vector<std::string_view> cells = table.of_whole_rows(
            chosen.label ? table.columns[*chosen.label].cells() : folders_of(chosen.pictures[0].paths));
        // Over all rows, so that leaving some out renumbers nothing.
        label_cells_.emplace(cells);
        all_labels_ = label_cells_->numbered(reading, training,
                                             chosen.label ? table.describe(*chosen.label) : "its folders");
        list_.labels = {.class_count = all_labels_.class_count, .names = all_labels_.names};
    }

    SampleList build() && {
        std::int64_t elsewhere = 0;
        for (std::size_t row = 0; row < table_.size(); ++row) {
            const bool is_elsewhere = !chosen_.pictures.empty() && chosen_.pictures[0].is_elsewhere[row];
            if (is_elsewhere)
                ++elsewhere;
            else
                add(row);
        }
        marks_.check(reading_.settings.path, table_.separator);
        if (elsewhere > 0)
            reading_.note(fmt::format("left out, for being of another split or folder: {}",
                                      format_counted(elsewhere, "row")));
        if (list_.size == 0)
            reading_.refuse(fmt::format(
                R"(every row has an empty cell; set source.missing to "nan" or a number, or leave the column out of source.columns; {})",
                first_gap_));
        if (std::ssize(list_.faults) == list_.size) reading_.refuse("no row can be read; " + list_.faults[0]);
        if (gaps_ > 0 && !reading_.settings.missing.empty()) {
            reading_.chose("missing",
                           fmt::format("{} of {} with an empty cell, the first on {}; {} left out",
                                       format_count(gaps_), format_counted(std::ssize(table_.lines), "row"),
                                       first_gap_, format_count(skipped_)));
        }
        return std::move(list_);
    }

private:
    struct Outcome {
        std::string fault;
        bool has_gap = false;
        bool is_skipped = false;
    };

    std::string place_of(std::size_t row, std::size_t column) const {
        return fmt::format("line {}, {}", table_.lines[row], table_.describe(column));
    }

    void fail(std::size_t row, std::size_t column, std::string_view expected, Outcome& outcome,
              std::string_view remedy = "") const {
        const std::string_view cell = table_.columns[column][row];
        if (!outcome.fault.empty()) return;
        outcome.fault =
            fmt::format("{}: expected {}, found {}{}{}", place_of(row, column), expected,
                        cell.empty() ? "an empty cell" : in_quotes(cell), remedy.empty() ? "" : "; ", remedy);
    }

    // Returns what takes the cell's place.
    double meet_gap(std::size_t row, std::size_t column, std::string_view expected, bool can_be_filled,
                    Outcome& outcome) {
        std::string& rule = reading_.settings.missing;
        if (rule.empty() && reading_.is_draft) rule = "skip";
        if (first_gap_.empty()) first_gap_ = place_of(row, column);
        outcome.has_gap = true;
        outcome.is_skipped |= !rule.empty() && !(fill_ && can_be_filled);
        if (!rule.empty()) return fill_.value_or(0);
        fail(row, column, expected, outcome, kMissingRemedy);
        if (reading_.settings.on_error == OnError::Skip) return 0;
        reading_.refuse(outcome.fault + R"(, or source.on_error = "skip" to list such rows as unreadable)");
    }

    void add_features(std::size_t row, Outcome& outcome) {
        const bool is_wide = list_.feature_type.dtype == Dtype::Float64;
        std::byte* out = list_.features.data() + list_.size * list_.feature_type.bytes();
        for (const std::size_t column : chosen_.features) {
            const std::string_view cell = table_.columns[column][row];
            std::optional<double> number = number_in(cell);
            if (number) marks_.note(cell, table_.lines[row], column);
            if (!number && says_missing(cell)) number = meet_gap(row, column, "a number", true, outcome);
            if (!number)
                fail(row, column, is_meant_as_number(cell) ? "a plain number such as -1234.5" : "a number",
                     outcome);
            const double wide = number.value_or(0);
            const auto narrow = static_cast<float>(wide);
            if (!is_wide && std::isinf(narrow) && std::isfinite(wide))
                fail(row, column, "a number that float32 can hold", outcome);
            out = is_wide ? std::copy_n(reinterpret_cast<const std::byte*>(&wide), sizeof wide, out)
                          : std::copy_n(reinterpret_cast<const std::byte*>(&narrow), sizeof narrow, out);
        }
    }

    // A number in place of a class would be a wrong label, unless it is negative, as an ignored one is.
    std::optional<double> fill_label(std::size_t row, Outcome& outcome) {
        if (!chosen_.label || !label_cells_) return std::nullopt;
        const std::string_view cell = table_.columns[*chosen_.label][row];
        if (all_labels_.classes.empty() && number_in(cell))
            marks_.note(cell, table_.lines[row], *chosen_.label);
        if (!label_cells_->is_missing(static_cast<std::int64_t>(row), all_labels_.names)) return std::nullopt;
        const bool fits = all_labels_.classes.empty() ||
                          (fill_ && *fill_ < 0 && *fill_ > -0x1p53 && *fill_ == std::trunc(*fill_));
        const double fill = meet_gap(row, *chosen_.label, "a label", fits, outcome);
        return fits ? fill : 0;
    }

    void add(std::size_t row) {
        Outcome outcome;
        std::optional<double> label;
        list_.features.resize((list_.size + 1) * list_.feature_type.bytes());
        if (table_.is_whole(row)) {
            for (const PictureColumn& each : chosen_.pictures) {
                if (!each.paths[row].empty()) continue;
                if (says_missing(table_.columns[each.column][row]))
                    meet_gap(row, each.column, "a picture's path", false, outcome);
                fail(row, each.column, "a path on this machine, or one relative to the table", outcome);
            }
            add_features(row, outcome);
            label = fill_label(row, outcome);
        } else {
            outcome.fault = table_.faults.at(table_.places[row]);
        }
        gaps_ += outcome.has_gap ? 1 : 0;
        skipped_ += outcome.is_skipped ? 1 : 0;
        if (outcome.is_skipped) return list_.features.resize(list_.size * list_.feature_type.bytes());

        for (std::size_t i = 0; i < chosen_.pictures.size(); ++i)
            (i == 0 ? list_.pictures : list_.masks)
                .push_back(table_.is_whole(row) ? chosen_.pictures[i].paths[row] : "");
        if (list_.labels && all_labels_.classes.empty())
            list_.labels->measures.push_back(label ? static_cast<float>(*label) : all_labels_.measures[row]);
        if (list_.labels && !all_labels_.classes.empty())
            list_.labels->classes.push_back(label ? static_cast<std::int64_t>(*label)
                                                  : all_labels_.classes[row]);
        list_.rows.push_back(table_.places[row]);
        list_.lines.push_back(table_.lines[row]);
        if (!outcome.fault.empty()) list_.faults.emplace(list_.size, std::move(outcome.fault));
        ++list_.size;
    }

    Reading& reading_;
    const Table& table_;
    const ChosenColumns& chosen_;
    std::optional<double> fill_;
    std::optional<LabelCells> label_cells_;
    Labels all_labels_;
    SampleList list_;
    DecimalMarks marks_;
    std::string first_gap_;
    std::int64_t gaps_ = 0;  // these two count rows
    std::int64_t skipped_ = 0;
};

}  // namespace

bool has_wide_numbers(const Reading& reading, const Table& table, std::span<const std::size_t> features) {
    constexpr std::size_t kFewestDigits = 8;  // of 2^24
    bool is_wide = false;
    for (const std::size_t column : features) {
        for (std::size_t row = 0; row < table.size(); ++row) {
            std::string_view cell = table.columns[column][row];
            if (cell.ends_with(".0")) cell.remove_suffix(2);
            if (cell.size() < kFewestDigits ||
                cell.find_first_not_of("0123456789", 1) != std::string_view::npos)
                continue;
            const double number = number_in(cell).value_or(0);
            if (std::abs(number) < 0x1p24) continue;
            is_wide |= static_cast<float>(number) != number;
            if (std::abs(number) < 0x1p53) continue;
            reading.refuse(fmt::format(
                "line {}, {}: not even float64 holds {} exactly; leave the column out of source.columns",
                table.lines[row], table.describe(column), in_quotes(cell)));
        }
    }
    return is_wide;
}

SampleList samples_of(Reading& reading, const Table& table, const ChosenColumns& chosen,
                      const std::optional<Training>& training) {
    return SampleBuilder(reading, table, chosen, training).build();
}

std::vector<std::string_view> folders_of(std::span<const std::string> paths) {
    std::vector<std::string_view> folders;
    for (const std::string_view path : paths) {
        const std::string_view folder = path.substr(0, path.rfind('/'));
        folders.push_back(folder.substr(folder.rfind('/') + 1));
    }
    return folders;
}

}  // namespace feedscope
