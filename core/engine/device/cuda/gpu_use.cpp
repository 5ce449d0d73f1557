#include "feedscope/device/cuda/gpu_use.h"

#include <dlfcn.h>

namespace feedscope {
namespace {

// NVML comes with the driver, and its header with few toolkits. Each of its functions gives 0 on success.
template <class... Arguments>
bool call_nvml(const char* name, Arguments... arguments) {
    static void* const library = dlopen("libnvidia-ml.so.1", RTLD_LAZY);
    void* const function = library != nullptr ? dlsym(library, name) : nullptr;
    return function != nullptr && reinterpret_cast<int (*)(Arguments...)>(function)(arguments...) == 0;
}

}  // namespace

GpuUse::GpuUse(const std::string& pci_bus_id) {
    static const bool is_ready = call_nvml("nvmlInit_v2");
    if (!is_ready || !call_nvml("nvmlDeviceGetHandleByPciBusId_v2", pci_bus_id.c_str(), &card_))
        card_ = nullptr;
}

std::optional<double> GpuUse::now() const {
    struct Percentages {
        unsigned kernels = 0;
        unsigned memory = 0;
    } rates;
    if (card_ == nullptr || !call_nvml("nvmlDeviceGetUtilizationRates", card_, &rates)) return std::nullopt;
    return rates.kernels / 100.0;
}

}  // namespace feedscope
