#include "feedscope/pipeline/transform_schema.h"

#include <fmt/format.h>

#include <algorithm>

#include "feedscope/base/error.h"
#include "feedscope/base/text.h"
#include "feedscope/pipeline/formula.h"

namespace feedscope {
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
