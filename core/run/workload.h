#pragma once
#include <memory>

#include "feedscope/loader/data_loader.h"
#include "feedscope/run/parameter.h"
#include "feedscope/run/run_control.h"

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

// The one that the loader's settings name. Its models leave the weights alone in a step whose loss or
// gradients are not finite, and pass over rows whose label they lack. On CUDA it also rehearses a step, so
// that the VRAM that is free afterwards is what the model leaves. `control` must outlive the workload. Throws
// ConfigError if the model cannot train on this data.
std::unique_ptr<Workload> make_workload(const DataLoader::Builder& loader, const Recipe& recipe,
                                        const RunControl& control);

}  // namespace feedscope
