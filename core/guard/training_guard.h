#pragma once
#include <ATen/core/Tensor.h>

#include <cstdint>
#include <string>
#include <vector>

namespace feedscope {

// The first element of a row that is not finite.
struct NonFinite {
    std::int64_t row = 0;
    std::int64_t element = 0;  // flat, within the row
    double value = 0;
    std::int64_t count = 0;  // of such elements in the row
    std::string position;    // "[2, 17, 90]"; empty in a scalar row

    // "NaN in image[2, 17, 90], the first of 4 values that are not finite"
    std::string describe(const std::string& field) const;
};

// The "finite" guard, in two parts so that a GPU need not be waited for: screen() queues one cheap pass
// over a tensor, and find() looks closely only if that pass saw something.
class TrainingGuard {
public:
    // A scalar on the tensor's device that is not finite whenever an element is not. Large finite elements
    // may overflow it too, which find() then clears. `values` has a floating dtype.
    static at::Tensor screen(const at::Tensor& values);

    // One entry for each row along dimension 0 that holds a NaN or an infinity. Waits for the device.
    static std::vector<NonFinite> find(const at::Tensor& rows);
};

}  // namespace feedscope
