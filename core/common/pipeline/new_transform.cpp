#include "feedscope/pipeline/new_transform.h"

#include <algorithm>

#include "feedscope/pipeline/transform_schema.h"

namespace feedscope {
namespace {

const StepSettings* last_sized_transform(const Pipeline& pipeline) {
    const auto found =
        std::find_if(pipeline.transform.rbegin(), pipeline.transform.rend(),
                     [](const StepSettings& transform) { return transform_spec(transform.op).has_size(); });
    return found == pipeline.transform.rend() ? nullptr : &*found;
}

}  // namespace

std::size_t place_for_transform(const Pipeline& pipeline, std::string_view op) {
    return std::find_if(pipeline.transform.begin(), pipeline.transform.end(),
                        [&](const StepSettings& transform) {
                            return transform_spec(transform.op).place > transform_spec(op).place;
                        }) -
           pipeline.transform.begin();
}

bool needs_picture_side(const Pipeline& pipeline, std::string_view op) {
    return transform_spec(op).has_size() && !last_sized_transform(pipeline);
}

StepSettings new_transform(const Pipeline& pipeline, std::string_view op, std::int64_t picture_side) {
    const TransformSpec& spec = transform_spec(op);
    StepSettings transform{.op = std::string(op), .value = spec.takes_formula ? "x" : ""};
    for (const ParameterSpec& parameter : spec.parameters) {
        if (parameter.fallback.empty())
            transform.parameters[std::string(parameter.name)] =
                parameter.example.empty() ? std::vector{0.5} : parameter.example;
    }
    spec.start(transform, pipeline.transform);
    if (spec.has_size()) {
        const StepSettings* sized = last_sized_transform(pipeline);
        transform.parameters["size"] =
            sized ? sized->parameters.at("size") : std::vector{static_cast<double>(picture_side)};
    }
    return complete_transform(transform);
}

}  // namespace feedscope
