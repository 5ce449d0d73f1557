#include "feedscope/tensor/tensors.h"

#include <ATen/ops/empty.h>
#include <ATen/ops/from_blob.h>

#include <algorithm>
#include <array>

#include "feedscope/base/error.h"

namespace feedscope {
namespace {

// In the order of Dtype's enumerators.
constexpr std::array<at::ScalarType, kDtypeFacts.size()> kScalarTypes{
    at::kFloat, at::kHalf, at::kDouble, at::kBFloat16, at::kChar,   at::kShort,
    at::kInt,   at::kLong, at::kByte,   at::kUInt16,   at::kUInt32, at::kBool};

// LibTorch records an event as it frees pinned memory. On a card that has failed that throws, which within
// a tensor's destructor would end the process.
void free_without_throwing(void* context) {
    const std::unique_ptr<at::DataPtr> pinned(static_cast<at::DataPtr*>(context));
    try {
        pinned->get_deleter()(pinned->release_context());
    } catch (const std::exception&) {
        return;
    }
}

}  // namespace

at::Device torch_device(const DeviceInfo& device) {
    return device.kind == DeviceKind::Cuda
               ? at::Device(at::kCUDA, static_cast<c10::DeviceIndex>(device.index))
               : at::Device(at::kCPU);
}

ArrayType type_of(const at::Tensor& tensor) {
    const auto* found = std::find(kScalarTypes.begin(), kScalarTypes.end(), tensor.scalar_type());
    if (found == kScalarTypes.end()) {
        throw ConfigError(std::string("tensors of dtype ") + c10::toString(tensor.scalar_type()) +
                          " are not supported");
    }
    return {static_cast<Dtype>(found - kScalarTypes.begin()), Shape(tensor.sizes().vec())};
}

at::ScalarType scalar_type(Dtype dtype) {
    return kScalarTypes[static_cast<std::size_t>(dtype)];
}

Backend backend_for(const at::Tensor& tensor, std::int64_t elements) {
    return tensor.is_cuda() ? Backend::Gpu : select_backend(elements, false);
}

TensorBlock to_block(const at::Tensor& tensor) {
    const at::Tensor dense = tensor.detach().cpu().contiguous();
    return {{bytes_of(dense), bytes_of(dense) + dense.nbytes()}, type_of(dense)};
}

at::Tensor to_tensor(const TensorBlock& block) {
    at::Tensor tensor = at::empty(block.shape().dims(), scalar_type(block.dtype()));
    std::copy(block.bytes().begin(), block.bytes().end(), static_cast<std::byte*>(tensor.data_ptr()));
    return tensor;
}

at::Tensor tensor_over(Memory memory, const ArrayType& type, at::Device device) {
    void* const address = memory.get();
    const auto options = at::TensorOptions(scalar_type(type.dtype)).device(device);
    return at::from_blob(
        address, type.shape.dims(), [owner = std::move(memory)](void*) {}, options, device);
}

at::Tensor copy_to_host_async(const at::Tensor& tensor) {
    if (tensor.is_cpu()) return tensor;
    // For a copy that does not block, LibTorch pins the result itself.
    at::Tensor copy = tensor.to(tensor.options().device(at::kCPU), true);
    if (copy.numel() == 0 || !copy.has_storage()) return copy;
    auto* const pinned = new at::DataPtr(std::move(copy.storage().mutable_data_ptr()));
    copy.storage().set_data_ptr_noswap({pinned->get(), pinned, free_without_throwing, at::kCPU});
    return copy;
}

}  // namespace feedscope
