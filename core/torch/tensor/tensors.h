#pragma once
#include <ATen/core/Tensor.h>

#include "feedscope/block/strided_array.h"
#include "feedscope/device/backend.h"
#include "feedscope/device/device_info.h"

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

// Its original, or else a tensor that shares its memory and keeps that alive.
at::Tensor tensor_over(const StridedArray& array);
// Shares the tensor's memory if that is on the host or on this card. From elsewhere, it has a copy on the
// host.
StridedArray array_over(const at::Tensor& tensor, std::optional<int> card);
// Readable, and on the host. Throws as type_of() does.
StridedArray host_array_of(const at::Tensor& tensor);

// The tensor itself if it is on the CPU. Otherwise a copy that may be read once an event marked later on
// the compute stream is done.
at::Tensor copy_to_host_async(const at::Tensor& tensor);

// At its first element.
inline const std::byte* bytes_of(const at::Tensor& tensor) {
    return static_cast<const std::byte*>(tensor.const_data_ptr());
}

}  // namespace feedscope
