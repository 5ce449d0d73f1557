#pragma once
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "feedscope/pipeline/pipeline.h"

namespace feedscope {

struct ParameterSpec {
    std::string_view name;
    std::string_view expected;  // completes "expected ..."
    bool (*accepts)(std::span<const double> values);
    std::vector<double> fallback;  // empty: the parameter is required
};

struct StepSpec {
    std::string_view op;
    std::vector<ParameterSpec> parameters;
    bool takes_formula = false;  // as `value`

    // Throws ConfigError with the nearest valid name.
    const ParameterSpec& parameter(std::string_view name) const;
};

const std::vector<StepSpec>& step_specs();

// Throws ConfigError with the nearest valid name.
const StepSpec& step_spec(std::string_view op);

// Returns the step with every parameter checked and the missing ones defaulted. Throws ConfigError.
StepSettings complete_step(StepSettings step);

}  // namespace feedscope
