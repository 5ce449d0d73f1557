#include "feedscope/skeleton/promise.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

#include "feedscope/base/error.h"
#include "feedscope/elementwise/expression.h"
#include "feedscope/tensor/tensors.h"

namespace feedscope {
namespace {

using skeleton::Node;
using skeleton::NodePointer;
using skeleton::Operation;
using Dims = std::vector<std::int64_t>;
using Kind = Operation::Kind;

template <class... Arguments>
Promise promise_of(const Operation& operation, ArrayType type, const Arguments&... operands) {
    return Promise(std::make_shared<const Node>(operation, std::move(type), operands.node()...));
}

NodePointer leaf_of(const at::Tensor& tensor) {
    if (!tensor.defined() || tensor.layout() != at::kStrided)
        throw LayoutError("a promise: expected a dense tensor, found one that is sparse or undefined");
    if (tensor.scalar_type() != at::kFloat && tensor.scalar_type() != at::kDouble) {
        throw LayoutError(fmt::format("a promise: expected a tensor of float32 or float64, found {}",
                                      c10::toString(tensor.scalar_type())));
    }
    return std::make_shared<const Node>(tensor, tensor.unsafeGetTensorImpl(), type_of(tensor));
}

std::optional<Dims> broadcast(Dims a, Dims b) {
    if (a.size() < b.size()) std::swap(a, b);
    for (auto to = a.rbegin(), from = b.rbegin(); from != b.rend(); ++to, ++from) {
        if (*to == 1) *to = *from;
        if (*from != 1 && *from != *to) return std::nullopt;
    }
    return a;
}

// As in LibTorch, a scalar takes the dtype of a tensor that has dimensions.
Dtype promoted(const ArrayType& a, const ArrayType& b) {
    if (a.shape.is_scalar() != b.shape.is_scalar()) return a.shape.is_scalar() ? b.dtype : a.dtype;
    return a.dtype == b.dtype ? a.dtype : Dtype::Float64;
}

Promise converted(const Promise& value, Dtype dtype) {
    if (value.type().dtype == dtype) return value;
    return promise_of({.kind = Kind::Convert}, {dtype, value.type().shape}, value);
}

Promise unary(Opcode opcode, const Promise& value, double first = 1, double second = -0.0) {
    return Promise(skeleton::unary(opcode, value.node(), first, second));
}

Promise binary(Opcode opcode, char sign, const Promise& a, const Promise& b) {
    std::optional<Dims> dims = broadcast(a.type().shape.dims(), b.type().shape.dims());
    if (!dims) {
        throw LayoutError(fmt::format("operator {}: expected shapes that broadcast, found {} and {}", sign,
                                      a.type().shape.to_string(), b.type().shape.to_string()));
    }
    const Dtype dtype = promoted(a.type(), b.type());
    return promise_of({.kind = Kind::Elementwise, .opcode = opcode}, {dtype, Shape(std::move(*dims))},
                      converted(a, dtype), converted(b, dtype));
}

}  // namespace

Promise::Promise(const at::Tensor& tensor) : node_(leaf_of(tensor)) {}

const ArrayType& Promise::type() const noexcept {
    return node_->type;
}

Promise Promise::plus(const Promise& other) const {
    return binary(Opcode::Add, '+', *this, other);
}
Promise Promise::minus(const Promise& other) const {
    return binary(Opcode::Subtract, '-', *this, other);
}
Promise Promise::times(const Promise& other) const {
    return binary(Opcode::Multiply, '*', *this, other);
}
Promise Promise::over(const Promise& other) const {
    return binary(Opcode::Divide, '/', *this, other);
}
Promise Promise::scaled(double factor, double term) const {
    return unary(Opcode::Scalars, *this, factor, term);
}
Promise Promise::divided_by(double divisor) const {
    return unary(Opcode::DivideBy, *this, divisor);
}
Promise Promise::divided_into(double dividend) const {
    return unary(Opcode::DivideInto, *this, dividend);
}

Slot::Slot(Shape shape, Dtype dtype) : Promise(promise_of({}, {dtype, std::move(shape)})) {
    if (dtype != Dtype::Float32 && dtype != Dtype::Float64)
        throw LayoutError(fmt::format("a slot: expected float32 or float64, found {}", name_of(dtype)));
}

Promise log2(const Promise& value) {
    return unary(Opcode::Log2, value);
}
Promise exp(const Promise& value) {
    return unary(Opcode::Exp, value);
}
Promise sqrt(const Promise& value) {
    return unary(Opcode::Sqrt, value);
}

Promise Promise::clamped(double low, double high) const {
    if (std::isnan(low) || std::isnan(high)) return *this * std::numeric_limits<double>::quiet_NaN();
    return unary(Opcode::Clamp, *this, low, high);
}

Promise matmul(const Promise& a, const Promise& b) {
    const auto refusal = [&](std::string_view expected) {
        return LayoutError(fmt::format("matmul: expected {}, found {} and {}", expected, a.type().to_string(),
                                       b.type().to_string()));
    };
    const Dims& left = a.type().shape.dims();
    const Dims& right = b.type().shape.dims();
    if (a.type().dtype != b.type().dtype) throw refusal("one dtype");
    if (left.empty() || right.empty()) throw refusal("vectors or matrices");
    if (left.back() != right[right.size() == 1 ? 0 : right.size() - 2])
        throw refusal("as many columns in the first as rows in the second");
    const auto batch = [](const Dims& dims) {
        return dims.size() > 2 ? Dims(dims.begin(), dims.end() - 2) : Dims();
    };
    std::optional<Dims> dims = broadcast(batch(left), batch(right));
    if (!dims) throw refusal("batches that broadcast");
    if (left.size() > 1) dims->push_back(left[left.size() - 2]);
    if (right.size() > 1) dims->push_back(right.back());
    return promise_of({.kind = Kind::Matmul}, {a.type().dtype, Shape(std::move(*dims))}, a, b);
}

Promise sum_axis(const Promise& value, std::int64_t axis) {
    Dims dims = value.type().shape.dims();
    // LibTorch lets a scalar be summed along its one imagined axis.
    const std::int64_t axes = std::max<std::int64_t>(std::ssize(dims), 1);
    if (axis < -axes || axis >= axes) {
        throw LayoutError(fmt::format("sum_axis: expected an axis from {} to {} of {}, found {}", -axes,
                                      axes - 1, value.type().shape.to_string(), axis));
    }
    if (axis < 0) axis += axes;
    if (!dims.empty()) dims.erase(dims.begin() + axis);
    return promise_of({.kind = Kind::SumAxis, .index = axis}, {value.type().dtype, Shape(std::move(dims))},
                      value);
}

}  // namespace feedscope
