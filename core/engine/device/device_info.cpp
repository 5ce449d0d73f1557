#include "feedscope/device/device_info.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "feedscope/base/error.h"
#include "feedscope/base/machine.h"
#include "feedscope/device/cuda/cuda_device.h"
#include "feedscope/device/host_device.h"

namespace feedscope {
namespace {

const CudaSurvey& cuda() {
#ifdef FEEDSCOPE_HAS_CUDA
    static const CudaSurvey survey = survey_cuda();
#else
    static const CudaSurvey survey{.obstacle =
                                       "this build has no CUDA path; build it where nvcc is installed"};
#endif
    return survey;
}

DeviceInfo cpu_info() {
    return {DeviceKind::Cpu, 0, "cpu", cpu_model()};
}

// Its memory comes out of the host's, and leaves room for the RAM tier's default half.
DeviceInfo emulated_info() {
    return {DeviceKind::Emulated, 0, "emulated", "host memory", available_memory() / 4};
}

}  // namespace

std::vector<DeviceInfo> list_devices() {
    std::vector<DeviceInfo> devices = cuda().devices;
    devices.push_back(cpu_info());
    devices.push_back(emulated_info());
    return devices;
}

DeviceInfo find_device(const std::string& name) {
    // These two must not start the driver.
    if (name == "cpu") return cpu_info();
    if (name == "emulated") return emulated_info();

    std::vector<std::string> names;
    for (const DeviceInfo& device : list_devices()) {
        if (name == "auto" || name == device.name || (name == "cuda" && device.kind == DeviceKind::Cuda))
            return device;
        names.push_back(device.name);
    }
    const std::string reason = name.starts_with("cuda") && cuda().devices.empty() ? ": " + why_no_cuda() : "";
    throw DeviceError(fmt::format("there is no device \"{}\"{}. This machine has {}", name, reason,
                                  fmt::join(names, ", ")));
}

std::string why_no_cuda() {
    return cuda().obstacle;
}

bool has_cuda_driver() {
#ifdef FEEDSCOPE_HAS_CUDA
    return dlopen("libcuda.so.1", RTLD_LAZY) != nullptr;
#else
    return false;
#endif
}

bool has_nvidia_card(const std::filesystem::path& root) {
    std::error_code absent;
    if (exists(root / "dev/nvidiactl", absent)) return true;
    // Without a driver, a card shows only on the bus: vendor NVIDIA, class display controller.
    for (const auto& slot : std::filesystem::directory_iterator(root / "sys/bus/pci/devices", absent)) {
        std::string vendor;
        std::string kind;
        std::ifstream(slot.path() / "vendor") >> vendor;
        std::ifstream(slot.path() / "class") >> kind;
        if (vendor == "0x10de" && kind.starts_with("0x03")) return true;
    }
    return false;
}

std::string idle_card_warning() {
    const char* const visible = std::getenv("CUDA_VISIBLE_DEVICES");
    const bool is_hidden_on_purpose = visible != nullptr && (*visible == '\0' || *visible == '-');
    if (is_hidden_on_purpose || !cuda().devices.empty() || !(cuda().is_driver_too_old || has_nvidia_card()))
        return {};
    return "this machine has an NVIDIA card, but training is on the CPU: " + why_no_cuda();
}

std::shared_ptr<Device> open_device(const DeviceInfo& info, [[maybe_unused]] const Framework& framework,
                                    std::int64_t staging_budget) {
#ifdef FEEDSCOPE_HAS_CUDA
    if (info.kind == DeviceKind::Cuda) return open_cuda_device(info, framework, staging_budget);
#endif
    return open_host_device(info, staging_budget);
}

}  // namespace feedscope
