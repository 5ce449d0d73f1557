#include "feedscope/device/host_device.h"

#include <algorithm>
#include <cstring>
#include <mutex>
#include <span>

#include "feedscope/augment/kernels/cpu_kernels.h"
#include "feedscope/augment/kernels/kernel_rows.h"
#include "feedscope/augment/kernels/mix_share.h"
#include "feedscope/device/scan_share.h"

namespace feedscope {
namespace {

class HostEvent final : public DeviceEvent {
public:
    bool done() const override { return true; }
    void wait() const override {}
    Nanoseconds since(const DeviceEvent& earlier) const override {
        return time_ - static_cast<const HostEvent&>(earlier).time_;
    }

private:
    Nanoseconds time_ = now();
};

class HostDevice final : public Device {
public:
    using Device::Device;

    DeviceMemory memory() const override { return {info().memory_bytes, info().memory_bytes}; }
    Memory allocate(std::int64_t bytes, Stream /*first_user*/) override { return pool_.allocate(bytes); }
    Memory allocate_staging(std::int64_t bytes) override { return pool_.allocate(bytes); }

    void trim() override { pool_.trim(); }

    void upload(std::byte* to, const std::byte* staging, std::int64_t bytes) override {
        std::memcpy(to, staging, bytes);
    }

    void gather(const CopyRow* on_device, std::span<const CopyRow> rows) override {
        for (const CopyRow& row : std::span(on_device, rows.size())) std::memcpy(row.to, row.from, row.bytes);
    }

    void augment(const KernelRow* on_device, std::span<const KernelRow> rows) override {
        const std::lock_guard lock(scratch_mutex_);
        for (const KernelRow& row : std::span(on_device, rows.size()))
            run_passes({&row.pass, 1}, row.input, row.output, scratch_);
    }

    std::unique_ptr<DeviceEvent> mark(Stream /*stream*/) override { return std::make_unique<HostEvent>(); }

private:
    HostPool pool_;
    std::mutex scratch_mutex_;
    KernelScratch scratch_;
};

}  // namespace

void Device::mix(const MixRow* on_device, std::span<const MixRow> rows) {
    std::for_each_n(on_device, rows.size(), mix_on_host);
}

void Device::copy(std::byte* to, const std::byte* from, std::int64_t bytes) {
    std::copy_n(from, bytes, to);
}

void Device::scan(ScanRow* on_device, std::int64_t rows, std::int64_t /*longest*/) {
    std::for_each_n(on_device, rows, scan_on_host);
}

std::shared_ptr<Device> open_host_device(const DeviceInfo& info, std::int64_t staging_budget) {
    return std::make_shared<HostDevice>(info, staging_budget);
}

}  // namespace feedscope
