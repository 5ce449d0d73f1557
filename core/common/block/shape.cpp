#include "feedscope/block/shape.h"

#include <fmt/format.h>

#include "feedscope/base/error.h"

namespace feedscope {

Shape::Shape(std::vector<std::int64_t> dims) : dims_(std::move(dims)) {
    // Leaves room to multiply by the size of any dtype.
    constexpr std::int64_t kMostElements = std::int64_t{1} << 59;
    for (const std::int64_t dim : dims_) {
        if (dim < 0 || __builtin_mul_overflow(element_count_, dim, &element_count_) ||
            element_count_ > kMostElements) {
            throw ConfigError(fmt::format("the shape {} is negative or too large", to_string()));
        }
    }
}

Shape Shape::stacked(std::int64_t rows) const {
    std::vector<std::int64_t> dims{rows};
    dims.insert(dims.end(), dims_.begin(), dims_.end());
    return Shape(std::move(dims));
}

std::string Shape::to_string() const {
    return dims_.empty() ? "scalar" : fmt::to_string(fmt::join(dims_, "×"));
}

std::string ArrayType::to_string() const {
    return fmt::format("{} {}", shape.to_string(), name_of(dtype));
}

}  // namespace feedscope
