#include "feedscope/job/view_steps.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "feedscope/augment/cpu_kernels.h"
#include "feedscope/augment/preview.h"
#include "feedscope/base/error.h"
#include "feedscope/base/text.h"
#include "feedscope/block/value_at.h"
#include "feedscope/pipeline/step_schema.h"
#include "feedscope/skeleton/formula_program.h"

namespace feedscope {
namespace {

// Larger pictures of uint8 are shrunk to be shown; the probe reads their bytes.
constexpr int kLongestShownSide = 1280;

// Follows one axis from the raw picture through crops, paddings, flips and resizes.
struct AxisTrail {
    RawPlacement::Line line;
    double low = 0;
    double high = 0;

    void follow(const IndexMap& map) {
        line = {line.to_raw(map.origin + (map.step > 0 ? 0 : 1)), line.scale * map.step};
        const double begin = line.to_raw(map.begin);
        const double end = line.to_raw(map.end);
        low = std::max(low, std::min(begin, end));
        high = std::min(high, std::max(begin, end));
    }
    void follow(const Axis& axis) {
        follow(axis.before);
        line.scale *= static_cast<double>(axis.from) / axis.to;
        follow(axis.after);
    }
};

std::vector<StepParameter> parameters_of(const StepSettings& step) {
    const StepSpec& spec = step_spec(step.op);
    std::vector<StepParameter> parameters;
    if (spec.takes_formula) parameters.push_back({"value", true, step.value, "a formula of x"});
    for (const ParameterSpec& parameter : spec.parameters) {
        const std::string name(parameter.name);
        const auto given = step.parameters.find(name);
        const std::vector<double>& values =
            given != step.parameters.end() ? given->second : parameter.fallback;
        parameters.push_back({name, false, parameter.to_text(values), std::string(parameter.expected)});
    }
    return parameters;
}

bool acts_on(const StepSettings& step, const SampleLayout& layout, std::size_t field) {
    // A step that names no field of the layout is listed under all, with its error.
    const std::size_t target =
        step.field.empty() ? layout.main_field() : layout.find(step.field).value_or(field);
    return target == field ||
           (layout.find("mask") == field && target == layout.main_field() && step_spec(step.op).is_geometric);
}

// "b, h" for "brightness, hue".
std::string initials(const std::string& list) {
    std::string letters = list.substr(0, 1);
    for (std::size_t at = 0; (at = list.find(", ", at + 1)) != std::string::npos;)
        letters += list.substr(at, 3);
    return letters;
}

// With a window on two lines, and without what only repeats a parameter.
DrawnParameters condensed(const DrawnStep& step, const StepView& view, const ArrayGrid& input) {
    const std::map<std::string, std::string> drawn(step.parameters.begin(), step.parameters.end());
    if (!drawn.contains("left") || !drawn.contains("width")) {
        DrawnParameters rest = step.parameters;
        std::erase_if(rest, [&](const auto& each) {
            const auto given = std::ranges::find(view.parameters, each.first, &StepParameter::name);
            return given != view.parameters.end() &&
                   (step.op == "normalize" || step.op == "expression" || given->text == each.second);
        });
        for (auto& [name, value] : rest) {
            if (name.ends_with("_factor")) name.erase(name.rfind('_'));
            if (name == "order") value = initials(value);
            if (name == "noise") value = value.substr(0, 6) + "…";
        }
        return rest;
    }
    DrawnParameters lines{{"left, top", drawn.at("left") + ", " + drawn.at("top")},
                          {"width, height", drawn.at("width") + ", " + drawn.at("height")}};
    if (step.op == "random_resized_crop") {
        const double width = std::stod(drawn.at("width"));
        const double height = std::stod(drawn.at("height"));
        const auto area = static_cast<double>(input.height * input.width);
        lines.emplace_back("scale, ratio",
                           fmt::format("{:.2f}, {:.2f}", width * height / area, width / height));
    }
    return lines;
}

// A pixel of one plane, which may lie outside it.
struct Cell {
    std::int64_t plane = 0;
    std::int64_t y = 0;
    std::int64_t x = 0;
};

// The values of `array` at the place that `cell` has in `probed`, or else `outside`.
std::vector<std::string> values_at(const StepArray& array, const StepArray& probed, Cell cell,
                                   const std::string& outside) {
    if (array.placement.warps != probed.placement.warps) return {"beyond a warp"};
    const double raw_x = probed.placement.x.to_raw(static_cast<double>(cell.x) + 0.5);
    const double raw_y = probed.placement.y.to_raw(static_cast<double>(cell.y) + 0.5);
    const auto x = static_cast<std::int64_t>(std::floor(array.placement.x.from_raw(raw_x)));
    const auto y = static_cast<std::int64_t>(std::floor(array.placement.y.from_raw(raw_y)));
    const ArrayGrid grid(array.sight.type.shape);
    const auto keeps = [&](const RawBox& box) {
        return raw_x >= box.left && raw_x <= box.right && raw_y >= box.top && raw_y <= box.bottom;
    };
    const bool is_lost = keeps(probed.placement.kept) && !keeps(array.placement.kept);
    if (is_lost || x < 0 || x >= grid.width || y < 0 || y >= grid.height) return {outside};
    std::vector<std::string> values(grid.channels);
    for (std::int64_t channel = 0; channel < grid.channels; ++channel) {
        values[channel] = format_element(array.sight.type.dtype, array.bytes.data(),
                                         ((channel + cell.plane) * grid.height + y) * grid.width + x);
    }
    return values;
}

void magnify(const StepArray& array, std::int64_t row, std::int64_t column, PixelProbe& probe) {
    const Sight& sight = array.sight;
    const ArrayGrid grid(sight.type.shape);
    const bool is_bytes = sight.form == Sight::Form::Picture && sight.type.dtype == Dtype::UInt8;
    const auto [down, across] = PixelProbe::kReach;
    probe.top = static_cast<std::int32_t>(-std::min<std::int64_t>(down, row));
    probe.left = static_cast<std::int32_t>(-std::min<std::int64_t>(across, column));
    Picture& patch = probe.magnified;
    patch = {is_bytes ? static_cast<int>(grid.channels) : sight.picture.channels,
             static_cast<int>(std::min<std::int64_t>(down + 1, grid.rows() - row) - probe.top),
             static_cast<int>(std::min<std::int64_t>(across + 1, grid.width - column) - probe.left)};
    for (int y = 0; y < patch.height; ++y) {
        for (int x = 0; x < patch.width; ++x) {
            const std::int64_t cell = (row + probe.top + y) * grid.width + column + probe.left + x;
            for (int channel = 0; channel < patch.channels; ++channel) {
                patch.pixels.push_back(
                    is_bytes ? element_at<std::uint8_t>(array.bytes.data(), channel * grid.cells() + cell)
                             : sight.picture.pixels[cell * patch.channels + channel]);
            }
        }
    }
}

}  // namespace

Chain chain_of(std::span<const StepSettings> steps, const SampleLayout& layout, std::size_t field) {
    return {steps, layout, field, compile_formulas};
}

std::vector<std::byte> apply_chain(const Chain& chain, const PickKey& key, Extent extent,
                                   const std::byte* stored) {
    const std::int64_t size = chain.output_type(extent).bytes();
    if (chain.empty()) return {stored, stored + size};
    std::vector<std::byte> row(size);
    std::vector<Pass> passes;
    KernelScratch scratch;
    chain.plan(key, extent, passes);
    run_passes(passes, stored, row.data(), scratch);
    return row;
}

RawPlacement placement_of(const Chain& chain, const PickKey& key, Extent extent, const ArrayType& raw) {
    const ArrayGrid grid(raw.shape);
    AxisTrail x{.high = static_cast<double>(grid.width)};
    AxisTrail y{.high = static_cast<double>(grid.height)};
    std::vector<Pass> passes;
    // Steps see an array of any other rank as one row, and move nothing in it.
    if (raw.shape.rank() == 2 || raw.shape.rank() == 3) chain.plan(key, extent, passes);
    RawPlacement placement{x.line, y.line, {x.low, y.low, x.high, y.high}};
    for (const Pass& pass : passes) {
        x.follow(pass.columns);
        y.follow(pass.rows);
        if (pass.effect == Effect::Warp) ++placement.warps;
        if (placement.warps == 0) placement.kept = {x.low, y.low, x.high, y.high};
    }
    placement.x = x.line;
    placement.y = y.line;
    return placement;
}

std::shared_ptr<const StepArray> step_array(Chain chain, const PickKey& key, Extent extent,
                                            const ArrayType& raw, const std::byte* stored) {
    auto array = std::make_shared<StepArray>(std::move(chain));
    const ArrayType type = array->chain.output_type(extent);
    const bool may_shrink = type.dtype == Dtype::UInt8 && ArrayGrid(type.shape).planes == 1;
    array->bytes = apply_chain(array->chain, key, extent, stored);
    array->sight = sight_of(type, array->bytes.data(), array->chain,
                            may_shrink && type.shape.rank() <= 3 ? kLongestShownSide : 0);
    array->histogram = histogram_of(array->sight, array->bytes.data());
    array->placement = placement_of(array->chain, key, extent, raw);
    return array;
}

std::vector<StepView> list_steps(std::span<const StepSettings> steps, const SampleLayout* layout,
                                 std::size_t field) {
    std::vector<StepView> views{{.title = "Raw"}};
    for (std::size_t index = 0; index < steps.size(); ++index) {
        const StepSettings& step = steps[index];
        if (layout != nullptr && !acts_on(step, *layout, field)) continue;
        views.push_back({.index = index,
                         .title = step.op,
                         .enabled = step.enabled,
                         .parameters = parameters_of(step),
                         .why_empty = step.enabled ? "" : "Switched off"});
    }
    return views;
}

std::string follow_steps(std::vector<StepView>& views, std::span<const StepSettings> steps,
                         const SampleLayout& layout, std::size_t field, const PickKey& key, Extent extent) {
    const StepArray& raw = *views.front().array;
    const StepArray* before = &raw;
    std::string failure;
    for (StepView& view : views) {
        if (!view.index || !view.enabled) continue;
        if (!failure.empty()) {
            view.why_empty = "An earlier step failed";
            continue;
        }
        try {
            view.array = step_array(chain_of(steps.first(*view.index + 1), layout, field), key, extent,
                                    raw.sight.type, raw.bytes.data());
        } catch (const ConfigError& error) {
            failure = error.what();
            view.why_empty = "This step failed";
            continue;
        }
        const Sight& sight = view.array->sight;
        view.drawn = condensed(view.array->chain.describe(key, extent).back(), view,
                               ArrayGrid(before->sight.type.shape));
        if (view.drawn.empty() && sight.range) {
            view.drawn = {{"minimum", fmt::format("{:.3g}", sight.range->least)},
                          {"maximum", fmt::format("{:.3g}", sight.range->greatest)}};
        }
        before = view.array.get();
    }
    return failure;
}

std::string typed_as_toml(const StepParameter& parameter, std::string_view typed) {
    typed = trimmed(typed);
    if (parameter.is_formula) return fmt::format("\"{}\"", typed);
    const bool is_bare_list = typed.find(',') != std::string_view::npos && !typed.starts_with('[');
    return is_bare_list ? fmt::format("[{}]", typed) : std::string(typed);
}

PixelProbe probe_at(std::span<const StepView> views, const ProbePoint& point) {
    const StepView& view = views[point.step];
    const StepArray& array = *view.array;
    const ArrayGrid grid(array.sight.type.shape);
    if (grid.cells() == 0) return {};
    const auto among = [](double share, std::int64_t count) {
        return std::clamp<std::int64_t>(std::llround(share * static_cast<double>(count) - 0.5), 0, count - 1);
    };
    const std::int64_t row = among(point.y, grid.rows());
    const Cell cell{row / grid.height, row % grid.height, among(point.x, grid.width)};

    PixelProbe probe{.table = {channel_names(grid)}};
    probe.caption = fmt::format(
        "{} · {}",
        grid.rows() == 1 ? fmt::format("element {}", cell.x) : fmt::format("x {}, y {}", cell.x, row),
        view.title);
    if (!array.sight.picture.pixels.empty()) magnify(array, row, cell.x, probe);
    probe.values.reserve(grid.channels);
    for (std::int64_t channel = 0; channel < grid.channels; ++channel) {
        probe.values.push_back(value_at<double>(array.sight.type.dtype, array.bytes.data(),
                                                channel * grid.cells() + row * grid.width + cell.x));
    }
    std::vector<ChannelTable::Row>& rows = probe.table.rows;
    if (const StepArray* before = last_array(views.first(point.step)))
        rows.push_back({"Before this step", values_at(*before, array, cell, "padding")});
    rows.push_back({view.index ? "After it" : "As stored", values_at(array, array, cell, "")});
    if (const StepArray* last = last_array(views))
        rows.push_back({"Model input", values_at(*last, array, cell, "cropped away")});
    return probe;
}

const StepArray* last_array(std::span<const StepView> views) {
    for (auto view = views.rbegin(); view != views.rend(); ++view) {
        if (view->enabled) return view->array.get();
    }
    return nullptr;
}

View view_of(const StepArray& array, const PickKey& key) {
    return {.key = key,
            .type = array.sight.type,
            .bytes = array.bytes,
            .picture = preview(array.sight.type, array.bytes.data(), array.chain, 0)};
}

}  // namespace feedscope
