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

StridedArray shared_array(const at::Tensor& tensor) {
    const auto owner = std::make_shared<at::Tensor>(tensor.is_neg() ? tensor.resolve_neg() : tensor);
    return {type_of(tensor),
            {owner, const_cast<std::byte*>(bytes_of(*owner))},
            owner->is_contiguous() ? std::vector<std::int64_t>() : owner->strides().vec()};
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
    return to_block(host_array_of(tensor));
}

at::Tensor to_tensor(const TensorBlock& block) {
    at::Tensor tensor = at::empty(block.shape().dims(), scalar_type(block.dtype()));
    std::copy(block.bytes().begin(), block.bytes().end(), static_cast<std::byte*>(tensor.data_ptr()));
    return tensor;
}

at::Tensor tensor_over(const StridedArray& array) {
    if (const auto* original = std::any_cast<at::Tensor>(&array.original)) return *original;
    const at::Device device =
        array.card ? at::Device(at::kCUDA, static_cast<c10::DeviceIndex>(*array.card)) : at::Device(at::kCPU);
    return at::from_blob(
        array.memory.get(), array.type.shape.dims(), array.all_strides(), [owner = array.memory](void*) {},
        at::TensorOptions(scalar_type(array.type.dtype)).device(device), device);
}

StridedArray array_over(const at::Tensor& tensor, std::optional<int> card) {
    if (tensor.layout() != at::kStrided || std::ranges::count(kScalarTypes, tensor.scalar_type()) == 0)
        return {.type = {.shape = Shape(tensor.sizes().vec())}, .original = tensor, .is_readable = false};
    const bool stays = tensor.is_cuda() && tensor.device().index() == card;
    StridedArray array = shared_array(stays ? tensor : tensor.cpu());
    array.card = stays ? card : std::nullopt;
    array.original = tensor;
    return array;
}

StridedArray host_array_of(const at::Tensor& tensor) {
    return shared_array(tensor.is_cpu() ? tensor : tensor.cpu());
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
