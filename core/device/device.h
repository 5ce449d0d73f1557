#pragma once
#include <cstdint>
#include <memory>
#include <optional>

#include "feedscope/augment/pass.h"
#include "feedscope/base/clock.h"
#include "feedscope/device/copy_row.h"
#include "feedscope/device/device_info.h"
#include "feedscope/device/host_memory.h"

namespace feedscope {

enum class Stream {
    Side,     // the loader's own
    Compute,  // the calling thread's current one, where the model runs
};

// A point in a stream. On the host, work is done by the time it has been queued.
class DeviceEvent {
public:
    virtual ~DeviceEvent() = default;

    virtual bool done() const = 0;
    virtual void wait() const = 0;
    // Both must be done, and from the same device. Idle time counts.
    virtual Nanoseconds since(const DeviceEvent& earlier) const = 0;
};

struct DeviceMemory {
    std::int64_t free_bytes = 0;
    std::int64_t total_bytes = 0;
};

// The one seam between the loader and where its batches live. Any thread may call it; failures are
// DeviceError. Memory may outlive the device.
class Device {
public:
    explicit Device(DeviceInfo info) : info_(std::move(info)) {}
    virtual ~Device() = default;

    const DeviceInfo& info() const noexcept { return info_; }
    // If not, workers write batches in place and there is no VRAM tier.
    bool has_own_memory() const noexcept { return info_.kind != DeviceKind::Cpu; }
    virtual DeviceMemory memory() const = 0;
    // The share of the last moment, up to a second, in which anyone's kernel ran. Empty if it cannot be told.
    virtual std::optional<double> use() const { return std::nullopt; }

    // For use on the side stream. It returns to a pool when the last reference drops.
    // Throws OutOfDeviceMemory.
    virtual Memory allocate(std::int64_t bytes) = 0;
    // Gives back to the system what the pool holds unused, so that memory() counts it as free.
    virtual void trim() = 0;
    // Host memory that upload() can read without blocking; pooled too.
    virtual Memory allocate_staging(std::int64_t bytes) = 0;

    // These queue work on the side stream, in order. What they touch, the rows included, is device memory
    // and must live until a later event is done. `largest_bytes` is the most that one row writes.
    virtual void upload(std::byte* to, const std::byte* staging, std::int64_t bytes) = 0;
    virtual void gather(const CopyRow* rows, int count, std::int64_t largest_bytes) = 0;
    // The rows' passes all have `effect`.
    virtual void augment(const PassRow* rows, int count, std::int64_t largest_bytes, Effect effect) = 0;

    virtual std::unique_ptr<DeviceEvent> mark(Stream stream) = 0;

    // Finished memory from allocate() passes to the compute stream: once released, it is not reused until
    // the work queued there is done.
    virtual void hand_over(const Memory& memory) = 0;

private:
    DeviceInfo info_;
};

std::shared_ptr<Device> open_device(const DeviceInfo& info);

}  // namespace feedscope
