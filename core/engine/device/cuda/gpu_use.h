#pragma once
#include <optional>
#include <string>

namespace feedscope {

// Asks the driver's management library how busy a card is.
class GpuUse {
public:
    // By its place on the bus, because that library's indices ignore CUDA_VISIBLE_DEVICES.
    explicit GpuUse(const std::string& pci_bus_id);

    // As Device::use(). Empty without the library, and for a MIG slice.
    std::optional<double> now() const;

private:
    void* card_ = nullptr;
};

}  // namespace feedscope
