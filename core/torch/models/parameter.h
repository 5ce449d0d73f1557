#pragma once
#include <ATen/core/Tensor.h>

#include <string>

namespace feedscope {

// A model's learned tensor, with the name by which a guard reports it.
struct Parameter {
    std::string name;
    at::Tensor tensor;
};

}  // namespace feedscope
