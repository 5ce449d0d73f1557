#include "feedscope/tensor/training_guard.h"

#include <ATen/Parallel.h>
#include <ATen/ops/_foreach_norm.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/isfinite.h>
#include <ATen/ops/stack.h>
#include <c10/core/GradMode.h>
#include <fmt/format.h>

#include <atomic>

#include "feedscope/guard/divergence_guard.h"
#include "feedscope/tensor/tensors.h"

namespace feedscope {
namespace {

bool has_non_finite_on_host(const at::Tensor& tensor) {
    // The order of the elements does not matter, so a channels-last tensor is read as it lies.
    const at::Tensor dense = tensor.is_non_overlapping_and_dense() ? tensor : tensor.contiguous();
    const StridedArray elements{{type_of(dense).dtype, {dense.numel()}}, host_array_of(dense).memory};
    if (backend_for(dense, dense.numel()) == Backend::Simd) return has_non_finite(elements);
    std::atomic<bool> found = false;
    at::parallel_for(0, dense.numel(), kElementsPerThread, [&](std::int64_t begin, std::int64_t end) {
        if (has_non_finite(elements.rows(begin, end - begin))) found = true;
    });
    return found;
}

}  // namespace

at::Tensor TrainingGuard::screen(at::TensorList tensors) {
    const c10::NoGradGuard no_gradients;
    if (backend_for(tensors.front(), tensors.front().numel()) == Backend::Gpu) {
        const auto has = [&](at::ScalarType type) {
            return std::ranges::any_of(tensors,
                                       [&](const at::Tensor& each) { return each.scalar_type() == type; });
        };
        // Any batch's sum would overflow float16.
        std::optional<at::ScalarType> sums;
        if (has(at::kHalf)) sums = has(at::kDouble) ? at::kDouble : at::kFloat;
        return at::isfinite(at::stack(at::_foreach_norm(tensors, 1, sums))).logical_not_();
    }
    at::Tensor flags = at::empty({std::ssize(tensors)}, at::kBool);
    std::transform(tensors.begin(), tensors.end(), flags.mutable_data_ptr<bool>(), has_non_finite_on_host);
    return flags;
}

std::vector<NonFinite> TrainingGuard::find(const at::Tensor& rows) {
    return find_non_finite(host_array_of(rows));
}

std::optional<Violation> TrainingGuard::check(const at::Tensor& values, const std::string& context,
                                              const std::string& name) {
    const std::vector<NonFinite> found = find(values.unsqueeze(0));
    if (found.empty()) return std::nullopt;
    return Violation{.guard = "finite",
                     .context = context,
                     .message = found[0].describe(context == "gradients" ? "the gradient of " + name : name),
                     .field = name,
                     .element = found[0].element,
                     .evidence = to_block(values).with_name(name)};
}

std::optional<Divergence> DivergenceGuard::compare(const at::Tensor& found,
                                                   const at::Tensor& expected) const {
    const StridedArray ours = row_major(host_array_of(found));
    const StridedArray theirs = row_major(host_array_of(expected));
    return compare({ours.type, ours.memory.get()}, ArrayView{theirs.type, theirs.memory.get()});
}

}  // namespace feedscope
