#pragma once
#include <string_view>

#include "feedscope/pipeline/pipeline.h"

// What a transform that the user adds starts out as.
namespace feedscope {

// Where a new transform belongs: sizes change first, and values last.
std::size_t place_for_transform(const Pipeline& pipeline, std::string_view op);
// True if new_transform() would use `picture_side`, as no transform says what size the pictures have.
bool needs_picture_side(const Pipeline& pipeline, std::string_view op);
// With a value for each parameter that must have one.
StepSettings new_transform(const Pipeline& pipeline, std::string_view op, std::int64_t picture_side);

}  // namespace feedscope
