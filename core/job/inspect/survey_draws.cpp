#include "feedscope/inspect/survey_draws.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>

#include "feedscope/base/units.h"
#include "feedscope/inspect/view_sight.h"
#include "feedscope/pipeline/transform_schema.h"

namespace feedscope {
namespace {

using Draws = std::span<const std::pair<std::size_t, std::string>>;

constexpr int kMostDrawBins = 25;
constexpr std::size_t kMostLabelledWords = 4;

std::optional<double> drawn_number(const std::string& text) {
    double value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    const bool is_whole = error == std::errc() && end == text.data() + text.size();
    return is_whole && std::isfinite(value) ? std::optional(value) : std::nullopt;
}

// A box that is set by `scale` and `ratio` is drawn in pixels. Those two then come first, as they came out.
DrawnParameters with_scale_and_ratio(const DrawnTransform& transform, const ArrayGrid& input) {
    DrawnParameters drawn = transform.parameters;
    const auto number = [&](std::string_view name) {
        const auto found = std::ranges::find(drawn, name, &DrawnParameters::value_type::first);
        return found == drawn.end() ? std::nullopt : drawn_number(found->second);
    };
    const std::optional<double> width = number("width");
    const std::optional<double> height = number("height");
    const auto& settings = transform_spec(transform.op).parameters;
    if (!width || !height || std::ranges::count(settings, "ratio", &ParameterSpec::name) == 0) return drawn;
    const auto area = static_cast<double>(input.height * input.width);
    drawn.insert(drawn.begin(), {{"scale", fmt::to_string(*width * *height / area)},
                                 {"ratio", fmt::to_string(*width / *height)}});
    return drawn;
}

// False unless all are numbers, and not all the same.
bool bin_numbers(Draws draws, DrawHistogram& histogram) {
    std::vector<double> values;
    for (const auto& [view, text] : draws) {
        const std::optional<double> value = drawn_number(text);
        if (!value) return false;
        values.push_back(*value);
    }
    const auto [least, greatest] = std::ranges::minmax(values);
    if (least == greatest) return false;
    const bool are_whole = std::ranges::all_of(values, [](double each) { return each == std::floor(each); });
    const double width = round_step(std::max((greatest - least) / kMostDrawBins, are_whole ? 1.0 : 0.0));
    // A draw of 0.3 must not fall short of the bin that begins there.
    const auto bin_of = [&](double value) { return std::floor(value / width + 1e-9); };
    const double first = bin_of(least);
    const double last =
        are_whole ? bin_of(greatest) : std::max(std::ceil(greatest / width - 1e-9) - 1, first);
    Chart& chart = histogram.chart;
    for (int bin = 0; bin <= last - first; ++bin) {
        const double from = (first + bin) * width;
        const double to = from + width - (are_whole ? 1 : 0);
        chart.columns.push_back(
            {from, from + width,
             from == to ? fmt::format("{:.6g}", from) : fmt::format("{:.6g} to {:.6g}", from, to)});
    }
    histogram.views.resize(chart.columns.size());
    for (std::size_t i = 0; i < values.size(); ++i)
        histogram.views[static_cast<std::size_t>(std::min(bin_of(values[i]), last) - first)].push_back(
            draws[i].first);
    chart.x = value_axis(chart.columns.front().from, chart.columns.back().to, 4, width);
    chart.heading.caption = fmt::format("{:.3g} to {:.3g}", least, greatest);
    if (are_whole) chart.heading.caption = fmt::format("{:.0f} to {:.0f}", least, greatest);
    return true;
}

// False unless there are a few different words.
bool bin_words(Draws draws, DrawHistogram& histogram) {
    std::map<std::string, std::vector<std::size_t>> by_word;
    for (const auto& [view, word] : draws) by_word[word].push_back(view);
    if (by_word.size() < 2 || std::ssize(by_word) > kMostDrawBins || by_word.size() == draws.size())
        return false;
    Chart& chart = histogram.chart;
    chart.x = {0, static_cast<double>(by_word.size())};
    for (double at = 0; auto& [word, views] : by_word) {
        chart.columns.push_back({at + 0.1, at + 0.9, word});
        if (by_word.size() <= kMostLabelledWords && word.size() <= 8)
            chart.x.ticks.push_back({at + 0.5, word});
        if (word == "yes")
            chart.heading.caption =
                format_percent(static_cast<double>(views.size()) / static_cast<double>(draws.size())) +
                "% yes";
        histogram.views.push_back(std::move(views));
        ++at;
    }
    if (chart.heading.caption.empty()) chart.heading.caption = format_counted(std::ssize(by_word), "kind");
    return true;
}

void add_bars(DrawHistogram& histogram) {
    Chart& chart = histogram.chart;
    Series bars{.style = Series::Style::Bars, .ink = Ink::Transform};
    double most = 1;
    for (std::size_t column = 0; const std::vector<std::size_t>& views : histogram.views) {
        bars.values.emplace_back(static_cast<double>(views.size()));
        most = std::max(most, static_cast<double>(views.size()));
        chart.columns[column++].hover += ": " + format_counted(std::ssize(views), "view");
    }
    chart.y = value_axis(0, most, 2, 1);
    chart.series.push_back(std::move(bars));
}

}  // namespace

void DrawTally::add(std::size_t view, const ArrayType& input, std::span<const DrawnTransform> transforms) {
    const ArrayType* before = &input;
    for (const DrawnTransform& transform : transforms) {
        for (auto& [name, text] : with_scale_and_ratio(transform, ArrayGrid(before->shape))) {
            auto parameter = std::ranges::find_if(parameters_, [&, &name = name](const Parameter& each) {
                return each.transform > transform.index ||
                       (each.transform == transform.index && each.name == name);
            });
            if (parameter == parameters_.end() || parameter->transform != transform.index)
                parameter = parameters_.insert(parameter, {transform.index, transform.op, name});
            parameter->draws.emplace_back(view, std::move(text));
        }
        before = &transform.output;
    }
}

std::vector<DrawHistogram> DrawTally::histograms() const {
    std::vector<DrawHistogram> histograms;
    for (const Parameter& parameter : parameters_) {
        DrawHistogram histogram{parameter.transform, parameter.op, {.heading = {parameter.name}}};
        if (!bin_numbers(parameter.draws, histogram) && !bin_words(parameter.draws, histogram)) continue;
        add_bars(histogram);
        histograms.push_back(std::move(histogram));
    }
    return histograms;
}

}  // namespace feedscope
