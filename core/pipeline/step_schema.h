#pragma once
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "feedscope/pipeline/pipeline.h"

namespace feedscope {

// The value of a word that stands for no number, such as "random".
inline constexpr double kOnlyAWord = std::numeric_limits<double>::infinity();
// Of `interpolation`, numbered as Pillow and torchvision do.
inline constexpr double kNearest = 0;
inline constexpr double kBilinear = 2;

// No parameter makes a step write or add a value beyond this, either way.
inline constexpr double kLargestStepValue = 1e7;

struct ParameterSpec {
    // Another way to write one value.
    struct Word {
        std::string_view toml;  // true, or "nearest" with its quotes
        double value;
    };

    std::string_view name;
    std::string_view expected;  // completes "expected ..."
    bool (*accepts)(std::span<const double> values);
    std::vector<double> fallback;  // empty: the parameter is required
    std::vector<Word> words;
    std::vector<double> example;  // of a required one: what a form may start from

    // As a pipeline file has them: a word, a number or a list.
    std::string to_toml(std::span<const double> values) const;
    // As a field shows them: without quotes or brackets, and to six digits.
    std::string to_text(std::span<const double> values) const;
};

struct StepSpec {
    std::string_view op;
    std::vector<ParameterSpec> parameters;
    bool takes_formula = false;  // as `value`
    bool is_geometric = false;   // it moves pixels, and the mask with them

    // Throws ConfigError with the nearest valid name.
    const ParameterSpec& parameter(std::string_view name) const;
};

const std::vector<StepSpec>& step_specs();

// Throws ConfigError with the nearest valid name.
const StepSpec& step_spec(std::string_view op);

// Returns the step with every parameter checked and the missing ones defaulted. Throws ConfigError.
StepSettings complete_step(StepSettings step);

}  // namespace feedscope
