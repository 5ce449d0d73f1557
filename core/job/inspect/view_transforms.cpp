#include "feedscope/inspect/view_transforms.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "feedscope/augment/kernels/cpu_kernels.h"
#include "feedscope/augment/preview.h"
#include "feedscope/base/error.h"
#include "feedscope/base/text.h"
#include "feedscope/block/value_at.h"
#include "feedscope/elementwise/formula_program.h"
#include "feedscope/pipeline/transform_schema.h"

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

std::vector<TransformParameter> parameters_of(const StepSettings& transform) {
    const TransformSpec& spec = transform_spec(transform.op);
    std::vector<TransformParameter> parameters;
    if (spec.takes_formula) parameters.push_back({"value", true, transform.value, "a formula of x"});
    for (const ParameterSpec& parameter : spec.parameters) {
        const std::string name(parameter.name);
        const auto given = transform.parameters.find(name);
        const std::vector<double>& values =
            given != transform.parameters.end() ? given->second : parameter.fallback;
        parameters.push_back({name, false, parameter.to_text(values), std::string(parameter.expected)});
    }
    return parameters;
}

bool acts_on(const StepSettings& transform, const SampleLayout& layout, std::size_t field) {
    // A transform that names no field of the layout is listed under all, with its error.
    const std::size_t target =
        transform.field.empty() ? layout.main_field() : layout.find(transform.field).value_or(field);
    if (layout.find("label") == field && transform_spec(transform.op).mixes()) return true;
    return target == field || (layout.find("mask") == field && target == layout.main_field() &&
                               transform_spec(transform.op).is_geometric);
}

// "b, h" for "brightness, hue".
std::string initials(const std::string& list) {
    std::string letters = list.substr(0, 1);
    for (std::size_t at = 0; (at = list.find(", ", at + 1)) != std::string::npos;)
        letters += list.substr(at, 3);
    return letters;
}

// With a window on two lines, and without what only repeats a parameter.
DrawnParameters condensed(const DrawnTransform& transform, const TransformView& view,
                          const ArrayGrid& input) {
    const std::map<std::string, std::string> drawn(transform.parameters.begin(), transform.parameters.end());
    if (!drawn.contains("left") || !drawn.contains("width")) {
        DrawnParameters rest = transform.parameters;
        std::erase_if(rest, [&](const auto& each) {
            const auto given = std::ranges::find(view.parameters, each.first, &TransformParameter::name);
            return given != view.parameters.end() &&
                   (transform_spec(transform.op).place >= TransformSpec::Place::Normalize ||
                    given->text == each.second);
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
    if (transform_spec(transform.op).crops_any_area) {
        const double width = std::stod(drawn.at("width"));
        const double height = std::stod(drawn.at("height"));
        const auto area = static_cast<double>(input.height * input.width);
        lines.emplace_back("scale, ratio",
                           fmt::format("{:.2f}, {:.2f}", width * height / area, width / height));
    }
    return lines;
}

// A pixel of one plane, which may lie outside it.
struct PlaneCell {
    std::int64_t plane = 0;
    std::int64_t y = 0;
    std::int64_t x = 0;
};

// The values of `array` at the place that `cell` has in `probed`, or else `outside`.
std::vector<std::string> values_at(const TransformArray& array, const TransformArray& probed, PlaneCell cell,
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

void magnify(const TransformArray& array, std::int64_t row, std::int64_t column, PixelProbe& probe) {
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

Chain chain_of(std::span<const StepSettings> transforms, const SampleLayout& layout, std::size_t field) {
    return {transforms, layout, field, compile_formulas};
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
    // Transforms see an array of any other rank as one row, and move nothing in it.
    if (raw.shape.rank() == 2 || raw.shape.rank() == 3) chain.plan(key, extent, passes);
    RawPlacement placement{x.line, y.line, {x.low, y.low, x.high, y.high}};
    for (const Pass& pass : passes) {
        x.follow(pass.columns);
        y.follow(pass.rows);
        if (pass.pixel_kernel == PixelKernel::Warp) ++placement.warps;
        if (placement.warps == 0) placement.kept = {x.low, y.low, x.high, y.high};
    }
    placement.x = x.line;
    placement.y = y.line;
    return placement;
}

std::shared_ptr<const TransformArray> transform_array(Chain chain, const PickKey& key, Extent extent,
                                                      const ArrayType& raw, const std::byte* stored) {
    auto array = std::make_shared<TransformArray>(std::move(chain));
    const ArrayType type = array->chain.output_type(extent);
    const bool may_shrink = type.dtype == Dtype::UInt8 && ArrayGrid(type.shape).planes == 1;
    array->bytes = apply_chain(array->chain, key, extent, stored);
    array->sight = sight_of(type, array->bytes.data(), array->chain,
                            may_shrink && type.shape.rank() <= 3 ? kLongestShownSide : 0);
    array->histogram = histogram_of(array->sight, array->bytes.data());
    array->placement = placement_of(array->chain, key, extent, raw);
    return array;
}

std::vector<TransformView> list_transforms(std::span<const StepSettings> transforms,
                                           const SampleLayout* layout, std::size_t field) {
    std::vector<TransformView> views{{.title = "Raw"}};
    for (std::size_t index = 0; index < transforms.size(); ++index) {
        const StepSettings& transform = transforms[index];
        if (layout != nullptr && !acts_on(transform, *layout, field)) continue;
        views.push_back({.index = index,
                         .title = transform.op,
                         .enabled = transform.enabled,
                         .parameters = parameters_of(transform),
                         .why_empty = transform.enabled ? "" : "Switched off"});
    }
    return views;
}

std::string follow_transforms(std::vector<TransformView>& views, std::span<const StepSettings> transforms,
                              const SampleLayout& layout, std::size_t field, const PickKey& key,
                              Extent extent) {
    const TransformArray& raw = *views.front().array;
    const TransformArray* before = &raw;
    std::string failure;
    for (TransformView& view : views) {
        if (!view.index || !view.enabled) continue;
        if (!failure.empty()) {
            view.why_empty = "An earlier transform failed";
            continue;
        }
        try {
            view.array = transform_array(chain_of(transforms.first(*view.index + 1), layout, field), key,
                                         extent, raw.sight.type, raw.bytes.data());
        } catch (const ConfigError& error) {
            failure = error.what();
            view.why_empty = "This transform failed";
            continue;
        }
        if (transform_spec(view.title).mixes()) continue;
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

void follow_mix(std::vector<TransformView>& views, const std::optional<MixedRow>& mixed) {
    for (TransformView& view : views) {
        if (!view.index || !view.array || !transform_spec(view.title).mixes()) continue;
        if (!mixed) {
            view.drawn = {{"batch", "none"}};
            continue;
        }
        view.drawn = mixed->drawn_by(*view.index);
        if (mixed->draw.box && mixed->partner && mixed->draw.index == view.index) {
            DrawnParameters lines =
                condensed({.op = view.title, .parameters = view.drawn}, view, ArrayGrid(mixed->type.shape));
            std::ranges::copy(std::ranges::find(view.drawn, "lambda", &DrawnParameters::value_type::first),
                              view.drawn.end(), std::back_inserter(lines));
            view.drawn = std::move(lines);
        }
        if (view.index < mixed->draw.index) continue;
        const auto array = std::make_shared<TransformArray>(*view.array);
        array->bytes = mixed->bytes;
        array->sight = sight_of(mixed->type, array->bytes.data(), array->chain, 0);
        array->histogram = histogram_of(array->sight, array->bytes.data());
        view.array = array;
    }
}

std::string typed_as_toml(const TransformParameter& parameter, std::string_view typed) {
    typed = trimmed(typed);
    if (parameter.is_formula) return fmt::format("\"{}\"", typed);
    const bool is_bare_list = typed.find(',') != std::string_view::npos && !typed.starts_with('[');
    return is_bare_list ? fmt::format("[{}]", typed) : std::string(typed);
}

PixelProbe probe_at(std::span<const TransformView> views, const ProbePoint& point) {
    const TransformView& view = views[point.transform];
    const TransformArray& array = *view.array;
    const ArrayGrid grid(array.sight.type.shape);
    if (grid.cells() == 0) return {};
    const auto among = [](double share, std::int64_t count) {
        return std::clamp<std::int64_t>(std::llround(share * static_cast<double>(count) - 0.5), 0, count - 1);
    };
    const std::int64_t row = among(point.y, grid.rows());
    const PlaneCell cell{row / grid.height, row % grid.height, among(point.x, grid.width)};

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
    if (const TransformArray* before = last_array(views.first(point.transform)))
        rows.push_back({"Before it", values_at(*before, array, cell, "padding")});
    rows.push_back({view.index ? "After it" : "As stored", values_at(array, array, cell, "")});
    if (const TransformArray* last = last_array(views))
        rows.push_back({"Model input", values_at(*last, array, cell, "cropped away")});
    return probe;
}

const TransformArray* last_array(std::span<const TransformView> views) {
    for (auto view = views.rbegin(); view != views.rend(); ++view) {
        if (view->enabled) return view->array.get();
    }
    return nullptr;
}

View view_of(const TransformArray& array, const PickKey& key) {
    return {.key = key,
            .type = array.sight.type,
            .bytes = array.bytes,
            .picture = preview(array.sight.type, array.bytes.data(), array.chain, 0)};
}

}  // namespace feedscope
