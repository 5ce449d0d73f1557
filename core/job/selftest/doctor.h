#pragma once
#include <string>
#include <vector>

#include "feedscope/device/device_info.h"

namespace feedscope {

struct DeviceCheck {
    std::string name;  // "loader" or "training"
    bool passed = false;
    std::string detail;  // what was compared, or what went wrong
};

// Runs the real loader on the device, through every tier that it has, and compares each row with the plain
// reference; then, if it `trains`, compares a few training steps with the CPU's. A failure is reported, never
// thrown.
std::vector<DeviceCheck> examine_device(const DeviceInfo& device, bool trains);

}  // namespace feedscope
