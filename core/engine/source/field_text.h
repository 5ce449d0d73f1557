#pragma once
#include <string>

#include "feedscope/block/sample_layout.h"

namespace feedscope {

// "16 float32", or "3×H×W uint8" where each sample has its own size.
inline std::string type_text(const Field& field) {
    if (!field.has_extent) return field.type.to_string();
    const std::string planes = field.type.shape.is_scalar() ? "" : field.type.shape.to_string() + "×";
    return planes + "H×W " + std::string(name_of(field.type.dtype));
}

}  // namespace feedscope
