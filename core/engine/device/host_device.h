#pragma once
#include "feedscope/device/device.h"

namespace feedscope {

// Serves both `cpu` and `emulated`. They differ only in has_own_memory(), which sends the emulated
// device's batches through the real staging, transfer and VRAM pool logic.
std::shared_ptr<Device> open_host_device(const DeviceInfo& info, std::int64_t staging_budget);

}  // namespace feedscope
