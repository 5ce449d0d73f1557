#pragma once
#include <cstdint>
#include <initializer_list>
#include <string>
#include <vector>

#include "feedscope/block/dtype.h"

namespace feedscope {

class Shape {
public:
    Shape() = default;  // a scalar
    // Throws ConfigError for a negative dimension, or more than 2^59 elements.
    explicit Shape(std::vector<std::int64_t> dims);
    Shape(std::initializer_list<std::int64_t> dims) : Shape(std::vector(dims)) {}

    const std::vector<std::int64_t>& dims() const noexcept { return dims_; }
    std::int64_t operator[](std::size_t axis) const { return dims_[axis]; }
    std::size_t rank() const noexcept { return dims_.size(); }
    std::int64_t element_count() const noexcept { return element_count_; }
    bool is_scalar() const noexcept { return rank() == 0; }
    bool is_vector() const noexcept { return rank() == 1; }
    bool is_matrix() const noexcept { return rank() == 2; }

    // The shape of `rows` of these, stacked.
    Shape stacked(std::int64_t rows) const;

    std::string to_string() const;  // "3×224×224", or "scalar"
    bool operator==(const Shape&) const = default;

private:
    std::vector<std::int64_t> dims_;
    std::int64_t element_count_ = 1;
};

// The dtype and shape of a dense array.
struct ArrayType {
    Dtype dtype = Dtype::Float32;
    Shape shape;

    std::int64_t bytes() const noexcept { return shape.element_count() * size_of(dtype); }
    std::string to_string() const;  // "3×224×224 float32"
    bool operator==(const ArrayType&) const = default;
};

}  // namespace feedscope
