#pragma once
#include <atomic>
#include <functional>

#include "feedscope/augment/kernels/mix_share.h"
#include "feedscope/base/error.h"
#include "feedscope/base/units.h"
#include "feedscope/device/device.h"

namespace feedscope::test {

// The emulated device with a memory that can run out, kernels that can be wrong, and a stream that can lag.
class FaultyDevice final : public Device {
public:
    explicit FaultyDevice(std::int64_t bytes = 4 * kGiB) : Device(find_device("emulated")), total_(bytes) {}

    std::atomic<std::int64_t> taken_by_model = 0;
    std::atomic<int> allocations_to_refuse = 0;
    std::atomic<bool> spoils_copies = false;
    std::atomic<bool> skips_blends = false;
    std::function<std::unique_ptr<DeviceEvent>()> mark_compute;  // if set, for a stream that lags

    std::int64_t allocated() const { return *allocated_; }
    DeviceMemory memory() const override {
        return {total_ - taken_by_model - allocated(), total_, allocated()};
    }

    Memory allocate(std::int64_t bytes, Stream first_user) override {
        if (bytes > memory().free_bytes || (allocations_to_refuse > 0 && allocations_to_refuse-- > 0))
            throw OutOfDeviceMemory("no room for " + format_bytes(bytes));
        const Memory memory = real_->allocate(bytes, first_user);
        *allocated_ += bytes;
        return {memory.get(), [memory, bytes, allocated = allocated_](std::byte*) { *allocated -= bytes; }};
    }

    void gather(const CopyRow* on_device, std::span<const CopyRow> rows) override {
        real_->gather(on_device, rows);
        for (const CopyRow& row : rows) {
            if (spoils_copies) row.to[row.bytes - 1] ^= std::byte{0x40};
        }
    }

    void mix(const MixRow* on_device, std::span<const MixRow> rows) override {
        for (const MixRow& row : rows) {
            if (!skips_blends || row.work != MixRow::Work::Blend) real_->mix(on_device, {&row, 1});
            ++on_device;
        }
    }

    void trim() override { real_->trim(); }
    Memory allocate_staging(std::int64_t bytes) override { return real_->allocate_staging(bytes); }
    void upload(std::byte* to, const std::byte* staging, std::int64_t bytes) override {
        real_->upload(to, staging, bytes);
    }
    void augment(const KernelRow* on_device, std::span<const KernelRow> rows) override {
        real_->augment(on_device, rows);
    }
    std::unique_ptr<DeviceEvent> mark(Stream stream) override {
        return stream == Stream::Compute && mark_compute ? mark_compute() : real_->mark(stream);
    }

private:
    const std::shared_ptr<Device> real_ = open_device(info());
    const std::int64_t total_;
    const std::shared_ptr<std::atomic<std::int64_t>> allocated_ =
        std::make_shared<std::atomic<std::int64_t>>();
};

}  // namespace feedscope::test
