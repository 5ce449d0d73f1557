#pragma once
#include <optional>
#include <string>

#include "feedscope/trace/findings.h"

namespace at {
class Tensor;
}

namespace feedscope {

// A dense array in host memory, which it does not own.
struct ArrayView {
    ArrayType type;
    const std::byte* bytes = nullptr;
};

struct Divergence {
    std::optional<std::int64_t> index;  // flat, of the worst element; empty if they cannot be compared
    double distance = 0;                // infinite for NaN on one side, or without an index
    std::string description;            // "0.5 against 0.25 at [2, 7]"
};

// The "divergence" guard. NaN equals NaN, and an infinity itself.
class DivergenceGuard {
public:
    explicit DivergenceGuard(double tolerance = 1e-5) : tolerance_(tolerance) {}

    // Empty if they have as many elements, and no two are further apart than the tolerance.
    std::optional<Divergence> compare(const ArrayView& found, const ArrayView& expected) const;
    // Waits for the device. The torch wing defines it.
    std::optional<Divergence> compare(const at::Tensor& found, const at::Tensor& expected) const;

private:
    double tolerance_;
};

// For "purity" and "determinism": with no tolerance, and another shape or dtype differs too.
std::optional<Divergence> difference(const ArrayView& first, const ArrayView& second);

// Fills in the violation's element, and both arrays as its evidence; `pair` says what they are.
// Arrays of different types cannot be stacked, so then it is the first alone.
void add_pair(Violation& violation, const Divergence& divergence, const ArrayView& first,
              const ArrayView& second, const std::string& pair);

// What the "purity" guard says of two answers that differ in this way.
Violation impurity(std::string_view how);

}  // namespace feedscope
