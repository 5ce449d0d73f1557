#include "feedscope/inspect/view_sight.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "feedscope/augment/preview.h"
#include "feedscope/block/value_at.h"
#include "feedscope/pages/overview/overview.h"

namespace feedscope {
namespace {

constexpr std::int64_t kLongestTextRow = 32;
constexpr int kMostPlotColumns = 512;

// Short enough for three to stand side by side.
std::string format_value(double value) {
    const double size = std::abs(value);
    if (size >= 0.001 && size < 1) return fmt::format("{:.3f}", value);
    if (size >= 100 && size < 1e6) return fmt::format("{:.0f}", value);
    return size >= 1 && size < 100 ? fmt::format("{:.2f}", value) : fmt::format("{:.2g}", value);
}

Sight::Form form_of(const ArrayType& type, const Chain& chain) {
    const Shape& shape = type.shape;
    if (shape.element_count() <= 1) return Sight::Form::Text;
    if (shape.is_vector()) {
        return !is_floating(type.dtype) && shape[0] <= kLongestTextRow ? Sight::Form::Text
                                                                       : Sight::Form::Plot;
    }
    const bool is_picture = shape.is_matrix() ? chain.input_dtype() == Dtype::UInt8
                                              : shape.rank() == 3 && (shape[0] == 1 || shape[0] == 3);
    return is_picture ? Sight::Form::Picture : Sight::Form::HeatMap;
}

// Greys become viridis, in which the red of a NaN stands out.
Picture in_heat_colours(const Picture& grey) {
    constexpr std::array<std::array<double, 3>, 5> kRamp{
        {{68, 1, 84}, {59, 82, 139}, {33, 145, 140}, {94, 201, 98}, {253, 231, 37}}};
    const std::int64_t area = std::int64_t{grey.height} * grey.width;
    Picture heat{3, grey.height, grey.width, std::vector<std::uint8_t>(area * 3)};
    for (std::int64_t i = 0; i < area; ++i) {
        const std::uint8_t* from = &grey.pixels[i * grey.channels];
        if (grey.channels == 3 && from[0] != from[1]) {
            std::copy_n(from, 3, &heat.pixels[i * 3]);
            continue;
        }
        const int stop = from[0] / 64;
        for (int channel = 0; channel < 3; ++channel) {
            heat.pixels[i * 3 + channel] = static_cast<std::uint8_t>(
                std::lerp(kRamp[stop][channel], kRamp[stop + 1][channel], from[0] % 64 / 64.0));
        }
    }
    return heat;
}

Chart plot_of(const Sight& sight, const std::byte* array, int most_columns) {
    const Dtype dtype = sight.type.dtype;
    const std::int64_t count = sight.type.shape.element_count();
    const std::int64_t stride = divide_up(count, most_columns);
    const auto [least, greatest] = sight.range.value_or(FiniteRange{});
    Chart chart{.x = index_axis(count, 5),
                .y = value_axis(least, greatest, 4, std::max({-least, greatest, 1e-30}) / 1e5)};
    Series line{.ink = Ink::Accent};
    Series spread{.style = Series::Style::Range, .ink = Ink::Accent};
    for (std::int64_t first = 0; first < count; first += stride) {
        const std::int64_t end = std::min(first + stride, count);
        std::int64_t non_finite = 0;
        const std::optional<FiniteRange> range = range_of(dtype, array, first, end, non_finite);
        const auto [low, high] = range.value_or(FiniteRange{});
        const std::string place =
            stride == 1 ? fmt::format("Element {}", first) : fmt::format("Elements {} to {}", first, end - 1);
        const std::string values = stride == 1 || !range ? format_element(dtype, array, first)
                                                         : fmt::format("{:.4g} to {:.4g}", low, high);
        Column column{static_cast<double>(first), static_cast<double>(end),
                      fmt::format("{}: {}", place, values)};
        line.values.push_back(range ? std::optional(std::midpoint(low, high)) : std::nullopt);
        spread.values.push_back(range ? std::optional(high) : std::nullopt);
        spread.lows.push_back(low);
        if (non_finite > 0) {
            chart.marks.push_back({.kind = Mark::Kind::Violation,
                                   .x = std::midpoint(column.from, column.to),
                                   .detail = stride == 1 ? column.hover : place + ": NaN or Inf"});
        }
        chart.columns.push_back(std::move(column));
    }
    if (stride > 1) chart.series.push_back(std::move(spread));
    chart.series.push_back(std::move(line));
    return chart;
}

std::string text_of(const ArrayType& type, const std::byte* array) {
    std::vector<std::string> elements(type.shape.element_count());
    for (std::int64_t i = 0; i < std::ssize(elements); ++i)
        elements[i] = format_element(type.dtype, array, i);
    return elements.empty() ? "empty" : fmt::to_string(fmt::join(elements, ", "));
}

std::string percent_of(double share) {
    return format_percent(share) + "%";
}

struct ChannelSums {
    std::vector<double> bins = std::vector<double>(ViewHistogram::kBins);
    double finite = 0;
    double sum = 0;  // these two are of the distance from the least value
    double squares = 0;
    double at_least = 0;
    double at_greatest = 0;
};

ChannelSums sums_of(Dtype dtype, const std::byte* array, std::int64_t first, std::int64_t end,
                    FiniteRange ends, const ChartAxis& axis) {
    ChannelSums sums;
    const double bins_per_unit = ViewHistogram::kBins / (axis.high - axis.low);
    for (std::int64_t i = first; i < end; ++i) {
        const auto value = value_at<double>(dtype, array, i);
        if (!std::isfinite(value)) continue;
        const double above = value - ends.least;
        ++sums.bins[static_cast<int>(std::fmin(above * bins_per_unit, ViewHistogram::kBins - 1))];
        ++sums.finite;
        sums.sum += above;
        sums.squares += above * above;
        sums.at_least += value == ends.least ? 1 : 0;
        sums.at_greatest += value == ends.greatest ? 1 : 0;
    }
    return sums;
}

}  // namespace

ArrayGrid::ArrayGrid(const Shape& shape) {
    const std::size_t rank = shape.rank();
    if (rank == 0 || shape.element_count() == 0) {
        width = shape.element_count();
        return;
    }
    width = shape[rank - 1];
    height = rank > 1 ? shape[rank - 2] : 1;
    channels = rank == 3 && shape[0] == 3 ? 3 : 1;
    planes = shape.element_count() / (channels * height * width);
}

std::optional<FiniteRange> range_of(Dtype dtype, const std::byte* array, std::int64_t first, std::int64_t end,
                                    std::int64_t& non_finite) {
    FiniteRange range{HUGE_VAL, -HUGE_VAL};
    for (std::int64_t i = first; i < end; ++i) {
        const auto value = value_at<double>(dtype, array, i);
        if (std::isfinite(value)) {
            range = {std::min(range.least, value), std::max(range.greatest, value)};
        } else {
            ++non_finite;
        }
    }
    return range.least <= range.greatest ? std::optional(range) : std::nullopt;
}

Ink tint_of(std::int64_t label) {
    constexpr std::array kTints{Ink::Wait, Ink::Accent,    Ink::Collate, Ink::Transfer,
                                Ink::Ram,  Ink::Violation, Ink::Disk,    Ink::Vram};
    return kTints[(static_cast<std::size_t>(label) - 1) % kTints.size()];
}

std::optional<std::uint32_t> mask_colour(std::int64_t label, std::int64_t x, std::int64_t y) {
    if (label == 0 || (label == 255 && (x + y) % 8 > 1)) return std::nullopt;
    return label == 255 ? 0xFFFFFF : kPalette[tint_of(label)].dark;
}

Sight sight_of(const ArrayType& type, const std::byte* array, const Chain& chain_that_made_it,
               int longest_side) {
    Sight sight{form_of(type, chain_that_made_it), type};
    if (sight.form != Sight::Form::Picture || type.dtype != Dtype::UInt8)
        sight.range = range_of(type.dtype, array, 0, type.shape.element_count(), sight.non_finite);
    switch (sight.form) {
        case Sight::Form::Picture:
            sight.picture = preview(type, array, chain_that_made_it, longest_side);
            break;
        case Sight::Form::HeatMap:
            sight.picture = in_heat_colours(preview(type, array, chain_that_made_it, longest_side));
            break;
        case Sight::Form::Plot:
            sight.plot = plot_of(
                sight, array, longest_side > 0 ? std::min(longest_side, kMostPlotColumns) : kMostPlotColumns);
            break;
        case Sight::Form::Text: sight.text = text_of(type, array); break;
    }
    return sight;
}

Sight with_mask(Sight sight, const ArrayType& type, const std::byte* mask) {
    const ArrayGrid grid(sight.type.shape);
    if (sight.form != Sight::Form::Picture || type.shape != Shape{grid.height, grid.width}) return sight;
    const Picture& plain = sight.picture;
    sight.masked = {3, plain.height, plain.width};
    for (std::int64_t y = 0; y < plain.height; ++y) {
        for (std::int64_t x = 0; x < plain.width; ++x) {
            const auto label = static_cast<std::int64_t>(
                value_at<double>(type.dtype, mask,
                                 y * grid.height / plain.height * grid.width + x * grid.width / plain.width));
            const std::optional<std::uint32_t> tint = mask_colour(label, x, y);
            for (int channel = 0; channel < 3; ++channel) {
                const std::uint8_t level =
                    plain.pixels[(y * plain.width + x) * plain.channels + channel % plain.channels];
                sight.masked.pixels.push_back(tint ? (level + (*tint >> (16 - 8 * channel) & 0xFF)) / 2
                                                   : level);
            }
        }
    }
    return sight;
}

ChartAxis index_axis(std::int64_t count, int intervals) {
    ChartAxis axis = step_axis(count, intervals);
    axis.ticks.front().label = "0";
    return axis;
}

std::string format_element(Dtype dtype, const std::byte* array, std::int64_t index) {
    if (!is_floating(dtype)) return fmt::to_string(value_at<std::int64_t>(dtype, array, index));
    const auto value = value_at<double>(dtype, array, index);
    if (std::isnan(value)) return "NaN";
    if (std::isinf(value)) return value > 0 ? "Inf" : "-Inf";
    return format_value(value);
}

std::vector<std::string> channel_names(const ArrayGrid& grid) {
    if (grid.channels == 3) return {"R", "G", "B"};
    return {"Value"};
}

std::string ViewHistogram::hover(int bin) const {
    const auto edge = [&](int at) { return std::lerp(values.low, values.high, at / double{kBins}); };
    std::string text = fmt::format("From {:.4g}, below {:.4g}", edge(bin), edge(bin + 1));
    for (std::size_t channel = 0; channel < shares.size(); ++channel)
        text += fmt::format("\n{}: {}", figures.channels[channel], percent_of(shares[channel][bin]));
    return text;
}

ViewHistogram histogram_of(const Sight& sight, const std::byte* array) {
    const ArrayGrid grid(sight.type.shape);
    const bool is_bytes = sight.type.dtype == Dtype::UInt8;
    const FiniteRange ends = is_bytes ? FiniteRange{0, 255} : sight.range.value_or(FiniteRange{});
    ViewHistogram histogram;
    if (is_bytes) {
        histogram.caption = "% of values, bins of 4 levels";
        histogram.values = {0, 256, {{0, "0"}, {64, "64"}, {128, "128"}, {192, "192"}, {255, "255"}}};
    } else {
        const auto tick = [](double at) { return Tick{at, format_value(at)}; };
        const double high =
            ends.greatest > ends.least ? ends.greatest : ends.least + std::max(1.0, std::abs(ends.least));
        histogram.caption = fmt::format("% of values, {} bins", ViewHistogram::kBins);
        const bool has_room_for_zero = std::min(-ends.least, high) > (high - ends.least) / 4;
        const double middle = has_room_for_zero ? 0 : std::midpoint(ends.least, high);
        histogram.values = {ends.least, high, {tick(ends.least), tick(middle), tick(high)}};
    }

    ChannelTable& table = histogram.figures;
    table = {channel_names(grid),
             {{"Mean"}, {"Std"}, {is_bytes ? "At 0" : "At minimum"}, {is_bytes ? "At 255" : "At maximum"}}};
    if (sight.non_finite > 0) table.rows.push_back({"NaN or Inf"});
    const auto cells = static_cast<double>(std::max<std::int64_t>(grid.cells(), 1));
    for (std::int64_t channel = 0; channel < grid.channels; ++channel) {
        ChannelSums sums = sums_of(sight.type.dtype, array, channel * grid.cells(),
                                   (channel + 1) * grid.cells(), ends, histogram.values);
        const double mean = sums.sum / sums.finite;
        const auto figure = [&](double value) {
            if (sums.finite == 0) return std::string("—");
            return is_bytes ? fmt::format("{:.1f}", value) : format_value(value);
        };
        const std::array column{figure(ends.least + mean),
                                figure(std::sqrt(std::max(sums.squares / sums.finite - mean * mean, 0.0))),
                                percent_of(sums.at_least / cells), percent_of(sums.at_greatest / cells),
                                format_count(cells - sums.finite)};
        for (std::size_t row = 0; row < table.rows.size(); ++row)
            table.rows[row].cells.push_back(column[row]);
        for (double& bin : sums.bins) bin /= cells;
        histogram.shares.push_back(std::move(sums.bins));
    }
    return histogram;
}

}  // namespace feedscope
