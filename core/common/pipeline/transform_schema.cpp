#include "feedscope/pipeline/transform_schema.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "feedscope/base/error.h"
#include "feedscope/base/text.h"
#include "feedscope/pipeline/formula.h"

namespace feedscope {
namespace {

using Values = std::span<const double>;

constexpr double kLargestSide = 16384;

bool all_within(Values values, double low, double high) {
    return !values.empty() && std::all_of(values.begin(), values.end(),
                                          [&](double value) { return value >= low && value <= high; });
}

bool all_whole(Values values) {
    return std::all_of(values.begin(), values.end(), [](double value) { return value == std::floor(value); });
}

bool is_size(Values values) {
    return values.size() <= 2 && all_whole(values) && all_within(values, 1, kLargestSide);
}

bool is_padding(Values values) {
    return (values.size() <= 2 || values.size() == 4) && all_whole(values) &&
           all_within(values, 0, kLargestSide);
}

bool is_scale(Values values) {
    return values.size() == 2 && all_within(values, 0, 1e6) && values[0] <= values[1] && values[1] > 0;
}

bool is_ratio(Values values) {
    return is_scale(values) && values[0] >= 1e-6;
}
bool is_probability(Values values) {
    return values.size() == 1 && all_within(values, 0, 1);
}

// These bounds keep every normalised uint8 finite in float32.
bool is_mean(Values values) {
    return all_within(values, -1e12, 1e12);
}
bool is_deviation(Values values) {
    return all_within(values, 1e-12, 1e12);
}

bool is_range(Values values, double low, double high) {
    return values.size() == 2 && all_within(values, low, high) && values[0] <= values[1];
}

// A range, or one number that says how far it reaches from its middle.
bool is_spread(Values values, double low, double high) {
    return values.size() == 1 ? all_within(values, 0, high) : is_range(values, low, high);
}

bool is_only_a_word(Values values) {
    return values.size() == 1 && values[0] == kOnlyAWord;
}

template <int kFirst, int kSecond>
bool is_either(Values values) {
    return values.size() == 1 && (values[0] == kFirst || values[0] == kSecond);
}

bool is_interpolation(Values values) {
    return values.size() == 1 && (values[0] == kNearest || values[0] == kBilinear);
}
bool is_angle(Values values) {
    return is_spread(values, -3600, 3600);
}
bool is_translation(Values values) {
    return values.size() == 2 && all_within(values, 0, 1);
}
bool is_zoom(Values values) {
    return is_range(values, 1e-3, 1e3);
}
bool is_shear(Values values) {
    if (values.size() != 4) return is_spread(values, -89, 89);
    return is_range(values.first(2), -89, 89) && is_range(values.last(2), -89, 89);
}
bool is_centre(Values values) {
    return is_only_a_word(values) || (values.size() == 2 && all_within(values, -1e6, 1e6));
}
bool is_fill(Values values) {
    return values.size() <= 4 && all_within(values, -1e6, 1e6);
}
bool is_fill_or_random(Values values) {
    return is_only_a_word(values) || is_fill(values);
}

bool is_jitter(Values values) {
    return is_spread(values, 0, 1000);
}
bool is_hue(Values values) {
    return is_spread(values, -0.5, 0.5);
}

bool is_kernel_size(Values values) {
    return is_size(values) &&
           std::all_of(values.begin(), values.end(), [](double value) { return std::fmod(value, 2) == 1; });
}
bool is_blur_sigma(Values values) {
    return !values.empty() && values.size() <= 2 && all_within(values, 1e-6, 1e6) &&
           values.front() <= values.back();
}
bool is_noise_mean(Values values) {
    return values.size() == 1 && all_within(values, -1e6, 1e6);
}
bool is_noise_sigma(Values values) {
    return values.size() == 1 && all_within(values, 0, 1e6);
}
bool is_share_range(Values values) {
    return is_range(values, 0, 1);
}

ParameterSpec probability() {
    return {"p", "a probability from 0 to 1", is_probability, {0.5}};
}

bool always(const StepSettings& /*transform*/) {
    return true;
}

bool is_above_zero(const StepSettings& transform, const char* name) {
    return std::ranges::max(transform.parameters.at(name)) > 0;
}

bool is_wide(const StepSettings& transform, const char* name) {
    const std::vector<double>& ends = transform.parameters.at(name);
    return ends.size() > 1 && (ends[0] != ends[1] || ends[ends.size() - 2] != ends.back());
}

bool spreads(const StepSettings& transform, const char* name) {
    return transform.parameters.at(name).size() == 1 ? is_above_zero(transform, name)
                                                     : is_wide(transform, name);
}

bool affine_draws(const StepSettings& transform) {
    return spreads(transform, "degrees") || is_above_zero(transform, "translate") ||
           is_wide(transform, "scale") || spreads(transform, "shear");
}

bool jitter_draws(const StepSettings& transform) {
    return spreads(transform, "brightness") || spreads(transform, "contrast") ||
           spreads(transform, "saturation") || spreads(transform, "hue");
}

bool has_one_of_each(const StepSettings& transform) {
    return std::ranges::all_of(transform.parameters,
                               [](const auto& parameter) { return parameter.second.size() == 1; });
}

void start_jitter(StepSettings& transform, std::span<const StepSettings> /*others*/) {
    transform.parameters = {{"brightness", {0.4}}, {"contrast", {0.4}}, {"saturation", {0.4}}};
}

// One channel would not do for three means.
void start_grayscale(StepSettings& transform, std::span<const StepSettings> others) {
    for (const StepSettings& other : others) {
        if (transform_spec(other.op).place == TransformSpec::Place::Normalize &&
            other.parameters.at("mean").size() == 3)
            transform.parameters["num_output_channels"] = {3};
    }
}

std::vector<ParameterSpec> affine_parameters() {
    return {
        {.name = "degrees",
         .expected = "the largest turn either way, up to 3600, or [least, most]",
         .accepts = is_angle,
         .example = {10}},
        {"translate", "[across, down]: the largest shifts, as shares from 0 to 1", is_translation, {0, 0}},
        {"scale", "[smallest, largest] factor, from 0.001 to 1000", is_zoom, {1, 1}},
        {"shear",
         "degrees up to 89 either way: one number, [least, most] along x, or that and the same along y",
         is_shear,
         {0}},
        {"interpolation",
         R"("nearest" or "bilinear")",
         is_interpolation,
         {kNearest},
         {{R"("nearest")", kNearest}, {R"("bilinear")", kBilinear}}},
        {"fill", "a number, or one for each of up to 4 channels", is_fill, {0}},
        {"center",
         R"([x, y] in pixels, or "middle")",
         is_centre,
         {kOnlyAWord},
         {{R"("middle")", kOnlyAWord}}},
    };
}

std::vector<ParameterSpec> jitter_parameters() {
    constexpr std::string_view kFactor = "how far the factor strays from 1, or [least, most]; from 0 to 1000";
    return {{"brightness", kFactor, is_jitter, {0}},
            {"contrast", kFactor, is_jitter, {0}},
            {"saturation", kFactor, is_jitter, {0}},
            {"hue", "the largest shift, from 0 to 0.5, or [least, most] from -0.5 to 0.5", is_hue, {0}}};
}

std::vector<ParameterSpec> blur_parameters() {
    return {{.name = "kernel_size",
             .expected = "an odd number from 1 to 16383, or [width, height]",
             .accepts = is_kernel_size,
             .example = {5}},
            {"sigma", "a number above 0, or [least, most]", is_blur_sigma, {0.1, 2.0}}};
}

std::vector<ParameterSpec> noise_parameters() {
    return {{"mean", "a number, where white is 1", is_noise_mean, {0}},
            {"sigma", "a number from 0 up, where white is 1", is_noise_sigma, {0.1}},
            {"clip", "true or false", is_either<0, 1>, {1}, {{"true", 1}, {"false", 0}}}};
}

std::vector<ParameterSpec> erasing_parameters() {
    return {probability(),
            {"scale", "[smallest, largest] share of the area, from 0 to 1", is_share_range, {0.02, 0.33}},
            {"ratio", "[smallest, largest] height over width, both above 0", is_ratio, {0.3, 3.3}},
            {"value",
             R"(a number, one for each of up to 4 channels, or "random")",
             is_fill_or_random,
             {0},
             {{R"("random")", kOnlyAWord}}}};
}

}  // namespace

const std::vector<TransformSpec>& transform_specs() {
    static const ParameterSpec size{.name = "size",
                                    .expected = "a whole number from 1 to 16384, or [height, width]",
                                    .accepts = is_size,
                                    .example = {224}};
    using Place = TransformSpec::Place;
    static const std::vector<TransformSpec> specs{
        {.op = "resize", .parameters = {size}, .place = Place::Resize, .is_geometric = true},
        {.op = "center_crop", .parameters = {size}, .place = Place::Crop, .is_geometric = true},
        {.op = "random_crop",
         .parameters =
             {size,
              {"padding",
               "a whole number from 0 to 16384, [sides, top and bottom] or [left, top, right, bottom]",
               is_padding,
               {0}}},
         .place = Place::Crop,
         .is_geometric = true,
         .draws = always},
        {.op = "random_resized_crop",
         .parameters =
             {size,
              {"scale", "[smallest, largest] share of the area", is_scale, {0.08, 1.0}},
              {"ratio", "[smallest, largest] width over height, both above 0", is_ratio, {3.0 / 4, 4.0 / 3}}},
         .place = Place::Crop,
         .is_geometric = true,
         .crops_any_area = true,
         .draws = always},
        {.op = "horizontal_flip", .parameters = {probability()}, .is_geometric = true},
        {.op = "vertical_flip", .parameters = {probability()}, .is_geometric = true},
        {.op = "random_affine",
         .parameters = affine_parameters(),
         .is_geometric = true,
         .draws = affine_draws},
        {.op = "color_jitter",
         .parameters = jitter_parameters(),
         .draws = jitter_draws,
         .start = start_jitter},
        {.op = "grayscale",
         .parameters = {{"num_output_channels", "1 or 3", is_either<1, 3>, {1}}},
         .start = start_grayscale},
        {.op = "gaussian_blur",
         .parameters = blur_parameters(),
         .draws = [](const StepSettings& transform) { return is_wide(transform, "sigma"); }},
        {.op = "gaussian_noise",
         .parameters = noise_parameters(),
         .draws = [](const StepSettings& transform) { return is_above_zero(transform, "sigma"); },
         .treats_elements_alike = always},
        {.op = "random_erasing", .parameters = erasing_parameters(), .draws = always},
        {.op = "normalize",
         .parameters = {{.name = "mean",
                         .expected = "a number, or one for each channel",
                         .accepts = is_mean,
                         .example = {0.5}},
                        {.name = "std",
                         .expected = "a number above 0, or one for each channel",
                         .accepts = is_deviation,
                         .example = {0.5}}},
         .place = Place::Normalize,
         .treats_elements_alike = has_one_of_each},
        {.op = "expression", .place = Place::Last, .takes_formula = true},
    };
    return specs;
}

std::string ParameterSpec::to_text(std::span<const double> values) const {
    std::string word = to_toml(values);
    if (std::ranges::count(words, word, &Word::toml) == 0)
        return fmt::format("{:g}", fmt::join(values, ", "));
    std::erase(word, '"');
    return word;
}

std::string ParameterSpec::to_toml(std::span<const double> values) const {
    if (values.size() != 1) return fmt::format("[{}]", fmt::join(values, ", "));
    const auto word = std::ranges::find(words, values[0], &Word::value);
    return word != words.end() ? std::string(word->toml) : fmt::to_string(values[0]);
}

const ParameterSpec& TransformSpec::parameter(std::string_view name) const {
    std::vector<std::string_view> names{"op", "field", "enabled"};
    if (takes_formula) names.emplace_back("value");
    for (const ParameterSpec& candidate : parameters) {
        if (candidate.name == name) return candidate;
        names.push_back(candidate.name);
    }
    throw ConfigError(
        fmt::format("{} has no parameter \"{}\"; did you mean \"{}\"?", op, name, nearest_name(name, names)));
}

const TransformSpec& transform_spec(std::string_view op) {
    std::vector<std::string_view> names;
    for (const TransformSpec& spec : transform_specs()) {
        if (spec.op == lower_case(op)) return spec;
        names.push_back(spec.op);
    }
    // Of several that have the name as a part, such as "flip", the first is the usual one.
    const auto holder = std::ranges::find_if(
        names, [&](std::string_view name) { return name.find(lower_case(op)) != std::string_view::npos; });
    throw ConfigError(fmt::format("unknown op \"{}\"; did you mean \"{}\"? The ops are {}", op,
                                  holder != names.end() ? *holder : nearest_name(op, names),
                                  fmt::join(names, ", ")));
}

StepSettings complete_transform(StepSettings transform) {
    const TransformSpec& spec = transform_spec(transform.op);
    transform.op = spec.op;
    if (spec.takes_formula) {
        parse_formula(transform.value);
    } else if (!transform.value.empty()) {
        throw ConfigError(fmt::format("{} takes no formula, found \"{}\"", spec.op, transform.value));
    }
    for (const auto& [name, values] : transform.parameters) {
        const ParameterSpec& parameter = spec.parameter(name);
        if (!parameter.accepts(values)) {
            throw ConfigError(fmt::format("{} of {}: expected {}, found [{}]", name, spec.op,
                                          parameter.expected, fmt::join(values, ", ")));
        }
    }
    for (const ParameterSpec& parameter : spec.parameters) {
        if (transform.parameters.try_emplace(std::string(parameter.name), parameter.fallback)
                .first->second.empty()) {
            throw ConfigError(
                fmt::format("{} needs \"{}\": {}", spec.op, parameter.name, parameter.expected));
        }
    }
    return transform;
}

double chance_of_same_draw(const StepSettings& transform) {
    const StepSettings whole = complete_transform(transform);
    const bool draws = transform_spec(whole.op).draws(whole);
    const auto probability = whole.parameters.find("p");
    if (probability == whole.parameters.end()) return draws ? kCoinToss : 1;
    const double p = probability->second[0];
    return std::max(1 - p, draws ? kCoinToss : p);
}

}  // namespace feedscope
