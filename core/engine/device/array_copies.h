#pragma once
#include "feedscope/block/strided_array.h"
#include "feedscope/device/device.h"

// Copies of a readable array that is on the host or on this device. They follow the compute stream's work.
namespace feedscope {

// The array itself if it is on the host. Otherwise a copy that may be read once an event marked later on the
// compute stream is done.
StridedArray on_its_way_to_host(const StridedArray& array, Device& device);

// The same, but always a copy, and so safe from a model that changes its batch in place.
StridedArray own_copy(const StridedArray& array, Device& device);

// In row-major order. Waits for the device.
StridedArray read_on_host(const StridedArray& array, Device& device);

// A copy with the same strides in the device's memory, for the compute stream. Throws OutOfDeviceMemory.
StridedArray copy_on_device(const StridedArray& array, Device& device);

// Where arrays in the device's memory are: the emulated device's are on the host.
inline std::optional<int> card_of(const DeviceInfo& device) {
    return device.kind == DeviceKind::Cuda ? std::optional(device.index) : std::nullopt;
}

}  // namespace feedscope
