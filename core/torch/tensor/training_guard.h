#pragma once
#include <ATen/core/Tensor.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "feedscope/guard/finite_guard.h"
#include "feedscope/trace/findings.h"

namespace feedscope {

// The "finite" guard, for any float dtype. It comes in two parts so that a GPU need not be waited for:
// screen() queues one cheap pass over each tensor, and a close look follows only if that saw something.
class TrainingGuard {
public:
    // A bool for each tensor, on their device: true if it holds a NaN or an infinity. On a GPU, large finite
    // elements may set it too, which the close look then clears. There is at least one tensor.
    static at::Tensor screen(at::TensorList tensors);

    // One entry for each row along dimension 0 that holds a NaN or an infinity. Waits for the device.
    static std::vector<NonFinite> find(const at::Tensor& rows);

    // Of a whole tensor, such as a loss or a gradient, which is also the evidence. Waits for the device.
    static std::optional<Violation> check(const at::Tensor& values, const std::string& context,
                                          const std::string& name);
};

}  // namespace feedscope
