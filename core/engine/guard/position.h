#pragma once
#include <fmt/format.h>

#include <string>

#include "feedscope/block/shape.h"

namespace feedscope {

// "[2, 17, 90]"; empty for a scalar.
inline std::string position_in(const Shape& shape, std::int64_t element) {
    std::vector<std::int64_t> indices(shape.rank());
    for (std::size_t axis = shape.rank(); axis-- > 0; element /= shape[axis])
        indices[axis] = element % shape[axis];
    return shape.is_scalar() ? "" : fmt::format("[{}]", fmt::join(indices, ", "));
}

}  // namespace feedscope
