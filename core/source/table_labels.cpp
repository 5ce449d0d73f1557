#include "feedscope/source/table_labels.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "feedscope/source/unicode_text.h"

namespace feedscope {
namespace {

// Beyond 2^53, two whole numbers may be one double.
bool is_whole(double number) {
    return std::abs(number) < 0x1p53 && number == std::trunc(number);
}

// Equal for labels that were probably meant to be one.
std::string gist_of(const std::string& label) {
    std::string gist = folded(label);
    std::erase_if(gist,
                  [](char c) { return std::string_view(" \t\r\n.,;_").find(c) != std::string_view::npos; });
    return gist;
}

}  // namespace

void LabelColumn::add(const std::string& cell, std::int64_t line) {
    const auto [place, is_new] = places_.try_emplace(composed(cell), distinct_.size());
    if (is_new) distinct_.push_back({place->first, line});
    rows_.push_back(place->second);
}

TableLabels LabelColumn::finish(DecimalMarks& marks) const {
    std::vector<double> numbers;
    const Label* first_text = nullptr;
    for (const Label& label : distinct_) {
        const std::optional<double> number = number_in(label.text);
        if (number) numbers.push_back(*number);
        if (!number && first_text == nullptr) first_text = &label;
    }
    if (first_text == nullptr) {
        for (const Label& label : distinct_) marks.note(label.text, label.first_line, column_);
        return as_numbers(numbers);
    }
    TableLabels labels = as_text();
    if (2 * numbers.size() >= distinct_.size()) {
        labels.doubts.push_back(
            fmt::format("has numbers, but {} on line {}, so all its labels are numbered as text",
                        quoted_cell(first_text->text), first_text->first_line));
    }
    return labels;
}

template <class Value>
std::vector<Value> LabelColumn::by_row(const std::vector<Value>& values) const {
    std::vector<Value> result;
    result.reserve(rows_.size());
    for (const std::size_t place : rows_) result.push_back(place == kNone ? Value() : values[place]);
    return result;
}

TableLabels LabelColumn::as_numbers(const std::vector<double>& numbers) const {
    if (!std::all_of(numbers.begin(), numbers.end(), is_whole))
        return {.measures = by_row(std::vector<float>(numbers.begin(), numbers.end()))};
    TableLabels labels{.classes = by_row(std::vector<std::int64_t>(numbers.begin(), numbers.end()))};
    for (const std::int64_t label : labels.classes)
        labels.class_count = std::max(labels.class_count, label + 1);
    return labels;
}

TableLabels LabelColumn::as_text() const {
    TableLabels labels{.class_count = std::ssize(distinct_)};
    for (const Label& label : distinct_) labels.names.push_back(label.text);
    std::sort(labels.names.begin(), labels.names.end());

    std::vector<std::int64_t> numbers;
    std::unordered_map<std::string, const Label*> spellings;
    for (const Label& label : distinct_) {
        numbers.push_back(std::lower_bound(labels.names.begin(), labels.names.end(), label.text) -
                          labels.names.begin());
        const auto [other, is_new] = spellings.try_emplace(gist_of(label.text), &label);
        if (is_new || !labels.doubts.empty()) continue;
        labels.doubts.push_back(fmt::format("has {} on line {} and {} on line {}, which are two classes",
                                            quoted_cell(other->second->text), other->second->first_line,
                                            quoted_cell(label.text), label.first_line));
    }
    labels.classes = by_row(numbers);
    return labels;
}

}  // namespace feedscope
