#pragma once
#include <ATen/core/Tensor.h>

#include "feedscope/block/shape.h"
#include "feedscope/block/tensor_block.h"
#include "feedscope/device/backend.h"
#include "feedscope/device/device_info.h"
#include "feedscope/device/host_memory.h"

// Between the loader's bytes and LibTorch's tensors.
namespace feedscope {

// The emulated device's tensors are CPU tensors.
at::Device torch_device(const DeviceInfo& device);

// Throws ConfigError for a dtype that Feedscope does not have, such as a complex one.
ArrayType type_of(const at::Tensor& tensor);

at::ScalarType scalar_type(Dtype dtype);

// For a pass over `elements` where this tensor lies. No such pass is worth a trip over the bus, either way.
Backend backend_for(const at::Tensor& tensor, std::int64_t elements);

// Both copy.
TensorBlock to_block(const at::Tensor& tensor);
at::Tensor to_tensor(const TensorBlock& block);

// Shares `memory`, and keeps it alive.
at::Tensor tensor_over(Memory memory, const ArrayType& type, at::Device device);

// The tensor itself if it is on the CPU. Otherwise a copy that may be read once an event marked later on
// the compute stream is done.
at::Tensor copy_to_host_async(const at::Tensor& tensor);

// Of a contiguous CPU tensor.
inline const std::byte* bytes_of(const at::Tensor& tensor) {
    return static_cast<const std::byte*>(tensor.const_data_ptr());
}

}  // namespace feedscope
