#pragma once
#include "feedscope/run/loop_model.h"

// The models that need LibTorch. Our programs load them as a plug-in; a program that links feedscope::core
// has them.
namespace feedscope {

// Cross-entropy against the field "label", optimised by Adam.
struct ClassifierRequest {
    WorkloadSettings settings;
    ExperimentSeed seeds;
    DeviceInfo device;
    std::size_t field = 0;  // of a batch, which the model takes
    Shape row;
    std::int64_t rows = 0;  // in the largest batch
    std::int64_t classes = 0;
};

// A plug-in has its own copy of whatever it uses of the core, so no state is shared but what passes here.
struct BuiltInModels {
    Framework (*framework)();
    // Its models leave the weights alone in a step whose loss or gradients are not finite, and pass over rows
    // whose label they lack. On CUDA it rehearses a step, so that the VRAM that is free afterwards is what
    // the model leaves. Throws ConfigError if the model cannot take such rows.
    std::unique_ptr<LoopModel> (*make)(const ClassifierRequest& request);
};

// The first call loads LibTorch. Throws Error, saying what to do, if there is none that fits.
const BuiltInModels& built_in_models();

// Call it before any thread starts. By default LibTorch's threads spin between operators, which on cores that
// they share with the workers makes a step several times slower. A user's own OMP_WAIT_POLICY is left alone.
void let_torch_threads_sleep();
// NAME=VALUE each, without what that has added. It is for a user's script, which must run as it does by
// itself.
std::vector<std::string> environment_as_given();

}  // namespace feedscope

extern "C" const feedscope::BuiltInModels* feedscope_built_in_models();
