#include "feedscope/tensor/torch_framework.h"

#include <ATen/Context.h>
#include <ATen/Parallel.h>
#include <c10/core/CachingDeviceAllocator.h>
#include <dlfcn.h>
#include <torch/version.h>

// The linter cannot read GCC's omp.h, so it runs without OpenMP.
#ifdef _OPENMP
#include <omp.h>
#else
extern "C" void omp_set_num_threads(int threads);
#endif

// Nothing here names a symbol of LibTorch's CUDA libraries, so one build serves a torch with or without them.
namespace feedscope {
namespace {

void* current_stream(int card) {
    static const auto ask =
        reinterpret_cast<int (*)(int, void**)>(dlsym(RTLD_DEFAULT, "aoti_torch_get_current_cuda_stream"));
    void* stream = nullptr;
    if (ask != nullptr) ask(card, &stream);
    return stream;
}

std::optional<int> current_card() {
    at::globalContext().lazyInitDevice(at::kCUDA);
    const c10::DeviceIndex card = at::detail::getCUDAHooks().getCurrentDevice();
    return card != 0 || at::detail::getCUDAHooks().hasPrimaryContext(card) ? std::optional<int>(card)
                                                                           : std::nullopt;
}

c10::DeviceAllocator& card_allocator() {
    at::globalContext().lazyInitDevice(at::kCUDA);
    return *c10::getDeviceAllocator(at::kCUDA);
}

std::int64_t released_bytes(int card) {
    const auto reserved =
        card_allocator().getDeviceStats(static_cast<c10::DeviceIndex>(card)).reserved_bytes.front();
    return reserved.peak - reserved.current;
}

// at::set_num_threads() would reach other threads too.
void keep_operators_on_this_thread() {
    at::internal::lazy_init_num_threads();
    omp_set_num_threads(1);
}

}  // namespace

Framework torch_framework() {
    return {.version = TORCH_VERSION,
            .why_no_cards = []() -> std::string { return at::hasCUDA() ? "" : "this torch cannot use CUDA"; },
            .current_card = current_card,
            .stream = current_stream,
            .released_bytes = released_bytes,
            .empty_cache = [] { card_allocator().emptyCache(); },
            .is_out_of_memory =
                [](const std::exception& error) {
                    return dynamic_cast<const c10::OutOfMemoryError*>(&error) != nullptr;
                },
            .prepare_worker = keep_operators_on_this_thread};
}

}  // namespace feedscope
