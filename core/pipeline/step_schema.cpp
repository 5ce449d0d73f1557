#include "feedscope/pipeline/step_schema.h"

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

}  // namespace

const std::vector<StepSpec>& step_specs() {
    static const ParameterSpec size{"size", "a whole number from 1 to 16384, or [height, width]", is_size};
    static const std::vector<StepSpec> specs{
        {"resize", {size}},
        {"center_crop", {size}},
        {"random_crop",
         {size,
          {"padding",
           "a whole number from 0 to 16384, [sides, top and bottom] or [left, top, right, bottom]",
           is_padding,
           {0}}}},
        {"random_resized_crop",
         {size,
          {"scale", "[smallest, largest] share of the area", is_scale, {0.08, 1.0}},
          {"ratio", "[smallest, largest] width over height, both above 0", is_ratio, {3.0 / 4, 4.0 / 3}}}},
        {"horizontal_flip", {{"p", "a probability from 0 to 1", is_probability, {0.5}}}},
        {"normalize",
         {{"mean", "a number, or one for each channel", is_mean},
          {"std", "a number above 0, or one for each channel", is_deviation}}},
        {.op = "expression", .takes_formula = true},
    };
    return specs;
}

const ParameterSpec& StepSpec::parameter(std::string_view name) const {
    std::vector<std::string_view> names{"op", "field", "enabled"};
    if (takes_formula) names.emplace_back("value");
    for (const ParameterSpec& candidate : parameters) {
        if (candidate.name == name) return candidate;
        names.push_back(candidate.name);
    }
    throw ConfigError(
        fmt::format("{} has no parameter \"{}\"; did you mean \"{}\"?", op, name, nearest_name(name, names)));
}

const StepSpec& step_spec(std::string_view op) {
    std::vector<std::string_view> names;
    for (const StepSpec& spec : step_specs()) {
        if (spec.op == lower_case(op)) return spec;
        names.push_back(spec.op);
    }
    throw ConfigError(fmt::format("unknown op \"{}\"; did you mean \"{}\"? The ops are {}", op,
                                  nearest_name(op, names), fmt::join(names, ", ")));
}

StepSettings complete_step(StepSettings step) {
    const StepSpec& spec = step_spec(step.op);
    step.op = spec.op;
    if (spec.takes_formula) {
        parse_formula(step.value);
    } else if (!step.value.empty()) {
        throw ConfigError(fmt::format("{} takes no formula, found \"{}\"", spec.op, step.value));
    }
    for (const auto& [name, values] : step.parameters) {
        const ParameterSpec& parameter = spec.parameter(name);
        if (!parameter.accepts(values)) {
            throw ConfigError(fmt::format("{} of {}: expected {}, found [{}]", name, spec.op,
                                          parameter.expected, fmt::join(values, ", ")));
        }
    }
    for (const ParameterSpec& parameter : spec.parameters) {
        if (step.parameters.try_emplace(std::string(parameter.name), parameter.fallback)
                .first->second.empty()) {
            throw ConfigError(
                fmt::format("{} needs \"{}\": {}", spec.op, parameter.name, parameter.expected));
        }
    }
    return step;
}

}  // namespace feedscope
