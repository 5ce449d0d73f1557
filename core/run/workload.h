#pragma once
#include <memory>

#include "feedscope/device/device_info.h"
#include "feedscope/loader/batch.h"
#include "feedscope/loader/recipe.h"
#include "feedscope/pipeline/pipeline.h"
#include "feedscope/run/run_control.h"

namespace feedscope {

// What the training loop does with each batch.
class Workload {
public:
    virtual ~Workload() = default;

    // Queues one step without waiting for the device. Returns the loss as a scalar on the device, or an
    // undefined tensor where there is no model. A step whose loss is not finite leaves the weights alone.
    virtual at::Tensor step(const Batch& batch) = 0;
};

// On CUDA it also rehearses a step, so that the VRAM that is free afterwards is what the model leaves.
// `control` must outlive the workload. Throws ConfigError if the model cannot train on this data.
std::unique_ptr<Workload> make_workload(const Pipeline& pipeline, const Recipe& recipe,
                                        const DeviceInfo& device, const RunControl& control);

}  // namespace feedscope
