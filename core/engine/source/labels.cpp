#include "feedscope/source/labels.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>
#include <map>
#include <set>
#include <unordered_map>

#include "feedscope/base/text.h"
#include "feedscope/source/table/table_cells.h"
#include "feedscope/source/unicode_text.h"

namespace feedscope {
namespace {

std::optional<std::int64_t> whole_number_in(std::string_view cell) {
    std::int64_t whole = 0;
    const auto [end, problem] = std::from_chars(cell.begin(), cell.end(), whole);
    if (problem == std::errc() && end == cell.end() && whole < INT64_MAX) return whole;
    const std::optional<double> number = number_in(cell);
    // Beyond 2^53, two whole numbers may be one double.
    if (number && std::abs(*number) < 0x1p53 && *number == std::trunc(*number))
        return static_cast<std::int64_t>(*number);
    return std::nullopt;
}

}  // namespace

void Labels::write(std::int64_t sample, std::byte* field) const noexcept {
    const std::int64_t whole = classes.empty() ? 0 : classes[sample];
    std::memcpy(field, &whole, sizeof whole);
    if (classes.empty()) std::memcpy(field, &measures[sample], sizeof(float));
}

LabelCells::LabelCells(std::span<const std::string_view> cells) {
    std::unordered_map<std::string_view, std::uint32_t> as_written;
    std::unordered_map<std::string, std::uint32_t> as_composed;
    for (const std::string_view cell : cells) {
        const auto [place, is_new] = as_written.try_emplace(cell);
        if (is_new) {
            const auto [same, is_first] = as_composed.try_emplace(composed(cell), distinct_.size());
            if (is_first) distinct_.push_back(same->first);
            place->second = same->second;
            has_text_ |= !number_in(cell) && !says_missing(cell);
        }
        places_.push_back(place->second);
    }
}

// Among text, "null", "none" and "-" are labels like any other.
bool LabelCells::says_nothing(const std::string& label, const std::vector<std::string>& listed) const {
    if (!label.empty() && std::ranges::count(listed, label) > 0) return false;
    if (lower_case(label) == "nan") return true;
    return says_missing(label) && (!has_text_ || label.empty() || label == "?" || label == "NA" ||
                                   lower_case(label).ends_with("n/a"));
}

bool LabelCells::is_missing(std::int64_t sample, const std::vector<std::string>& listed) const {
    return says_nothing(distinct_[places_[sample]], listed);
}

std::vector<std::string> LabelCells::present(const std::vector<std::string>& listed) const {
    std::vector<std::string> labels = distinct_;
    std::erase_if(labels, [&](const std::string& label) { return says_nothing(label, listed); });
    std::ranges::sort(labels);
    return labels;
}

Training LabelCells::as_training() const {
    Training training;
    if (has_text_) training.classes = present({});
    training.class_count = std::ssize(training.classes);
    for (const std::string& label : has_text_ ? std::vector<std::string>() : present({})) {
        const std::optional<std::int64_t> whole = whole_number_in(label);
        training.has_measures |= !whole;
        training.class_count = std::max(training.class_count, whole.value_or(-1) + 1);
    }
    return training;
}

void LabelCells::refuse_doubts(const Reading& reading, const std::vector<std::string>& names,
                               const std::string& what) const {
    const auto refuse = [&](const std::string& doubt) {
        reading.refuse(
            fmt::format("{} has {}; mend the cells, or list the classes in source.classes, or set that to "
                        "this file's path to take each of {} as one",
                        what, doubt, some_names(names)));
    };
    const auto is_number = [](const std::string& name) { return number_in(name).has_value(); };
    if (2 * std::ranges::count_if(names, is_number) >= std::ssize(names))
        refuse("numbers, but also " + in_quotes(*std::ranges::find_if_not(names, is_number)));
    std::set<std::string> words;
    for (const std::string& name : names) {
        for (std::size_t start = 0, end = 0; start < name.size(); start = end + 1)
            words.insert(
                name.substr(start, (end = std::min(name.find_first_of(" |,;", start), name.size())) - start));
    }
    if (names.size() > words.size() + 1)
        refuse(fmt::format("lists of {} tags, and a sample has one label", words.size()));
    std::map<std::string, std::string> spellings;
    for (const std::string& name : names) {
        const auto [other, is_new] = spellings.try_emplace(gist_of(name), name);
        if (!is_new && name.size() > 1)
            refuse(fmt::format("{} and {}, which may be one class or two", in_quotes(other->second),
                               in_quotes(name)));
    }
}

Labels LabelCells::numbered(Reading& reading, const std::optional<Training>& of_its_kind,
                            const std::string& what) const {
    const std::vector<std::string>& listed = reading.settings.class_names;
    const Training own = as_training();
    const std::optional<Training> training =
        own.has_measures ? of_its_kind : or_of_another_kind(reading, present({}), of_its_kind);
    const Training trained = training.value_or(Training());
    std::vector<std::string> names = present(trained.classes);
    const bool is_named = has_text_ || are_related(names, trained.classes, true);
    Labels labels{
        .class_count = std::max({own.class_count, trained.class_count, std::ssize(trained.classes)}),
        .names = trained.classes};
    if (!is_named && (own.has_measures || trained.has_measures)) {
        for (const std::uint32_t place : places_)
            labels.measures.push_back(static_cast<float>(number_in(distinct_[place]).value_or(0)));
        return {.measures = std::move(labels.measures)};
    }
    std::vector<std::int64_t> numbers;
    numbers.reserve(distinct_.size());
    for (const std::string& label : distinct_) numbers.push_back(whole_number_in(label).value_or(0));
    if (is_named) {
        if (trained.classes.empty()) refuse_doubts(reading, names, what);
        if (training && listed.empty() && trained.classes.empty() && trained.class_count > 0)
            reading.refuse(
                what + " has names, but the training split has numbers; list the names in source.classes");
        ClassNumbers classes = number_classes(reading, names, training);
        for (std::size_t i = 0; i < distinct_.size(); ++i) {
            const auto found = std::ranges::lower_bound(names, distinct_[i]);
            numbers[i] =
                found != names.end() && *found == distinct_[i] ? classes.numbers[found - names.begin()] : 0;
        }
        labels.names = std::move(classes.names);
        labels.class_count = std::ssize(labels.names);
    }
    for (const std::uint32_t place : places_) labels.classes.push_back(numbers[place]);
    return labels;
}

}  // namespace feedscope
