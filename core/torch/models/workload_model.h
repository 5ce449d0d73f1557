#pragma once
#include "feedscope/models/workload.h"
#include "feedscope/run/loop_model.h"

namespace feedscope {

// Gives the workload its batches as tensors, and screens its gradients and weights.
std::unique_ptr<LoopModel> loop_model_of(std::shared_ptr<Workload> workload);

// LibTorch counts the host's cores, even in a container that may use two.
void keep_torch_to_usable_cores();

}  // namespace feedscope
