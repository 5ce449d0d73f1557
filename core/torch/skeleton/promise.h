#pragma once
#include <ATen/core/Tensor.h>

#include <concepts>
#include <memory>
#include <vector>

#include "feedscope/block/shape.h"

namespace feedscope {

class Skeleton;
class Slot;
namespace skeleton {
struct Node;
}

// A tensor of float32 or float64 that is not computed yet. Immutable, and cheap to copy. Shapes broadcast and
// dtypes promote as in LibTorch; operands that do not fit throw LayoutError at once. No gradient is recorded.
class Promise {
public:
    // Shares the tensor, whose values are read whenever the promise is computed.
    Promise(const at::Tensor& tensor);
    explicit Promise(std::shared_ptr<const skeleton::Node> node) : node_(std::move(node)) {}

    const ArrayType& type() const noexcept;
    const std::shared_ptr<const skeleton::Node>& node() const noexcept { return node_; }

    // Throws IncorrectSlotAmount if there is a slot in it.
    at::Tensor materialize() const;

    // `declared` has each of the expression's slots once, in the order that run() takes their tensors.
    // Throws NotSameSlot; if their number is wrong, that is an IncorrectSlotAmount.
    Skeleton into_skeleton(const std::vector<Slot>& declared) const;

    Promise clamped(double low, double high) const;

    // As friends, these are found only for a promise or a slot, and arithmetic on tensors alone stays eager.
    friend Promise operator+(const Promise& a, const Promise& b) { return a.plus(b); }
    friend Promise operator-(const Promise& a, const Promise& b) { return a.minus(b); }
    friend Promise operator*(const Promise& a, const Promise& b) { return a.times(b); }
    friend Promise operator/(const Promise& a, const Promise& b) { return a.over(b); }
    friend Promise operator+(const Promise& a, double b) { return a.scaled(1, b); }
    friend Promise operator-(const Promise& a, double b) { return a.scaled(1, -b); }
    friend Promise operator*(const Promise& a, double b) { return a.scaled(b, -0.0); }
    friend Promise operator/(const Promise& a, double b) { return a.divided_by(b); }
    friend Promise operator+(double a, const Promise& b) { return b + a; }
    friend Promise operator-(double a, const Promise& b) { return b.scaled(-1, a); }
    friend Promise operator*(double a, const Promise& b) { return b * a; }
    friend Promise operator/(double a, const Promise& b) { return b.divided_into(a); }
    friend Promise operator-(const Promise& a) { return a * -1; }

private:
    Promise plus(const Promise& other) const;
    Promise minus(const Promise& other) const;
    Promise times(const Promise& other) const;
    Promise over(const Promise& other) const;
    Promise scaled(double factor, double term) const;
    Promise divided_by(double divisor) const;
    Promise divided_into(double dividend) const;

    std::shared_ptr<const skeleton::Node> node_;
};

// Stands for a tensor that is given later. A copy is the same slot.
class Slot : public Promise {
public:
    // Throws LayoutError unless the dtype is float32 or float64.
    explicit Slot(Shape shape, Dtype dtype = Dtype::Float32);

    static Slot like(const Promise& model) { return Slot(model.type().shape, model.type().dtype); }

    // A distinct slot of the same shape and dtype.
    Slot clone() const { return like(*this); }
};

Promise log2(const Promise& value);
Promise exp(const Promise& value);
Promise sqrt(const Promise& value);

// It takes no bare tensor, or a call meant for at::clamp would be ambiguous.
template <std::derived_from<Promise> Lazy>
Promise clamp(const Lazy& value, double low, double high) {
    return value.clamped(low, high);
}

// As torch.matmul: vectors, matrices, and batches of matrices that broadcast.
Promise matmul(const Promise& a, const Promise& b);

// The axis is dropped. A negative one counts from the end.
Promise sum_axis(const Promise& value, std::int64_t axis);

}  // namespace feedscope
