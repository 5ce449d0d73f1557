#include "feedscope/device/cuda/cuda_driver.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include "feedscope/base/error.h"

#define FEEDSCOPE_SPELLED(name) #name

namespace feedscope {
namespace {

std::string text_of(const CudaDriver& loaded, CUresult result) {
    const char* text = nullptr;
    loaded.cuGetErrorString(result, &text);
    return text != nullptr ? text : fmt::format("error {}", static_cast<int>(result));
}

CudaDriver load() {
    void* const library = dlopen("libcuda.so.1", RTLD_LAZY);
    if (library == nullptr) return {.obstacle = "no NVIDIA driver is installed"};
    int version = 0;
    if (void* const get_version = dlsym(library, "cuDriverGetVersion"))
        reinterpret_cast<decltype(&cuDriverGetVersion)>(get_version)(&version);
    if (version / 1000 < CUDA_VERSION / 1000) {
        return {
            .obstacle = fmt::format("the NVIDIA driver offers CUDA {}.{}, and this build needs {}; update it",
                                    version / 1000, version % 1000 / 10, CUDA_VERSION / 1000),
            .is_too_old = true};
    }

    CudaDriver loaded;
#define FEEDSCOPE_LOAD(name)                                                                        \
    loaded.name = reinterpret_cast<decltype(loaded.name)>(dlsym(library, FEEDSCOPE_SPELLED(name))); \
    if (loaded.name == nullptr) return {.obstacle = "the NVIDIA driver lacks " FEEDSCOPE_SPELLED(name)};
    FEEDSCOPE_DRIVER_FUNCTIONS(FEEDSCOPE_LOAD)
#undef FEEDSCOPE_LOAD
    if (const CUresult result = loaded.cuInit(0); result != CUDA_SUCCESS)
        loaded.obstacle = text_of(loaded, result);
    return loaded;
}

}  // namespace

const CudaDriver& driver() {
    // Never destroyed, since a batch may outlive main().
    static const CudaDriver* const loaded = new CudaDriver(load());
    return *loaded;
}

void check(CUresult result, std::string_view action) {
    if (result != CUDA_SUCCESS)
        throw DeviceError(fmt::format("CUDA could not {}: {}", action, text_of(driver(), result)));
}

}  // namespace feedscope
