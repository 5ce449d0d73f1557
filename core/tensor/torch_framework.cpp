#include "feedscope/tensor/torch_framework.h"

#include <torch/version.h>

#ifdef FEEDSCOPE_HAS_CUDA
#include <ATen/Context.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAStream.h>
#endif

namespace feedscope {

std::string torch_version() {
    return TORCH_VERSION;
}

#ifdef FEEDSCOPE_HAS_CUDA

Framework torch_framework() {
    return {.stream = [](int card) -> void* {
                return c10::cuda::getCurrentCUDAStream(static_cast<c10::DeviceIndex>(card)).stream();
            },
            .released_bytes =
                [](int card) {
                    at::globalContext().lazyInitDevice(at::kCUDA);
                    const auto reserved =
                        c10::cuda::CUDACachingAllocator::getDeviceStats(static_cast<c10::DeviceIndex>(card))
                            .reserved_bytes.front();
                    return reserved.peak - reserved.current;
                },
            .empty_cache = [] { c10::cuda::CUDACachingAllocator::emptyCache(); }};
}

std::optional<int> current_card() {
    at::globalContext().lazyInitDevice(at::kCUDA);
    const c10::DeviceIndex card = c10::cuda::current_device();
    return card != 0 || c10::cuda::hasPrimaryContext(card) ? std::optional<int>(card) : std::nullopt;
}

#else

Framework torch_framework() {
    return {};
}

std::optional<int> current_card() {
    return std::nullopt;
}

#endif

}  // namespace feedscope
