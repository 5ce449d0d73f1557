#pragma once
#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace feedscope {

enum class DeviceKind { Cpu, Cuda, Emulated };

struct DeviceInfo {
    DeviceKind kind = DeviceKind::Cpu;
    int index = 0;
    std::string name;               // as `loader.device` takes it: "cpu", "cuda:0", "emulated"
    std::string model;              // "NVIDIA H100", or the processor's
    std::int64_t memory_bytes = 0;  // 0 for the CPU
};

// The CUDA devices, then the CPU, then the emulated device. The first is of the kind that "auto" chooses.
// The first call may take a second to start the driver.
std::vector<DeviceInfo> list_devices();

// Takes "auto" and "cuda" too. Throws DeviceError, saying why the device is not there.
DeviceInfo find_device(const std::string& name);

// Why list_devices() has no CUDA device.
std::string why_no_cuda();

// Whether this build has the CUDA path and this machine a driver. It does not start the driver.
bool has_cuda_driver();

// With or without a driver. `root` holds dev/ and sys/; tests give a folder of their own.
bool has_nvidia_card(const std::filesystem::path& root = "/");

// What to tell a user whose machine has an NVIDIA card that cannot be used; otherwise empty.
std::string idle_card_warning();

}  // namespace feedscope
