#pragma once

#include "feedscope/loader/batch.h"
#include "feedscope/models/parameter.h"

namespace feedscope {

// What the training loop does with each batch. Implement it to train a model of your own with train().
class Workload {
public:
    virtual ~Workload() = default;

    // Queues one step without waiting for the device. Returns the loss as a scalar on the device, or an
    // undefined tensor where there is no model. If it runs out of device memory, it is called again.
    virtual at::Tensor step(const Batch& batch) = 0;

    // Asked once. After each step the finite guard scans these, and whatever gradients they still have.
    virtual std::vector<Parameter> parameters() const { return {}; }
    // The labels guard holds the field "label" or "mask" to this many classes; 0 for any values.
    virtual std::int64_t classes(std::string_view /*field*/) const { return 0; }
};

}  // namespace feedscope
