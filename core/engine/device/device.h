#pragma once
#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "feedscope/base/clock.h"
#include "feedscope/base/units.h"
#include "feedscope/device/copy_row.h"
#include "feedscope/device/device_info.h"
#include "feedscope/device/framework.h"
#include "feedscope/device/host_memory.h"

namespace feedscope {

struct KernelRow;
struct MixRow;
struct ScanRow;

enum class Stream {
    Upload,  // the loader's own two
    Kernels,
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
    std::int64_t own_bytes = 0;       // from allocate(), whether in use or spare
    std::int64_t released_bytes = 0;  // free now, but held by the model at its peak
};

inline constexpr std::int64_t kLargestStagingBudget = kGiB;

// The one seam between the loader and where its batches live. Any thread may call it; failures are
// DeviceError. Memory may outlive the device.
class Device {
public:
    explicit Device(DeviceInfo info, std::int64_t staging_budget = kLargestStagingBudget)
        : info_(std::move(info)), staging_budget_(staging_budget) {}
    virtual ~Device() = default;

    const DeviceInfo& info() const noexcept { return info_; }
    // If not, workers write batches in place and there is no VRAM tier.
    bool has_own_memory() const noexcept { return info_.kind != DeviceKind::Cpu; }
    virtual DeviceMemory memory() const = 0;
    // The share of the last moment, up to a second, in which anyone's kernel ran. Empty if it cannot be told.
    virtual std::optional<double> use() const { return std::nullopt; }

    // It returns to a pool when the last reference drops. Throws OutOfDeviceMemory.
    virtual Memory allocate(std::int64_t bytes, Stream first_user) = 0;
    // Gives back to the system what the pool holds unused, so that memory() counts it as free.
    virtual void trim() = 0;
    // Asks the model's framework to do the same. For the model's thread, between its steps.
    virtual void reclaim() {}

    // Host memory for upload(); pooled too. On a card it is pinned, as far as the budget goes.
    virtual Memory allocate_staging(std::int64_t bytes) = 0;
    std::int64_t staging_budget() const noexcept { return staging_budget_; }
    virtual std::int64_t pinned_bytes() const { return 0; }

    // These queue work: the first on the upload stream, the others on the kernels'. What they touch must live
    // until a later event there is done. `on_device` is where a copy of `rows` has been uploaded to.
    virtual void upload(std::byte* to, const std::byte* staging, std::int64_t bytes) = 0;
    virtual void gather(const CopyRow* on_device, std::span<const CopyRow> rows) = 0;
    virtual void augment(const KernelRow* on_device, std::span<const KernelRow> rows) = 0;
    virtual void mix(const MixRow* on_device, std::span<const MixRow> rows);

    // These two queue work on the compute stream. A copy goes either way between the host and the card, or
    // within it. `longest` is the largest count among the rows.
    virtual void copy(std::byte* to, const std::byte* from, std::int64_t bytes);
    virtual void scan(ScanRow* on_device, std::int64_t rows, std::int64_t longest);

    virtual std::unique_ptr<DeviceEvent> mark(Stream stream) = 0;
    // What is queued on `stream` from now on starts after that event. The caller does not wait.
    virtual void hold_back(Stream /*stream*/, const DeviceEvent& /*until*/) {}

    // Finished memory from allocate() passes to a stream of the model's, by default the compute stream: once
    // released, it is not written again until the work queued there is done. Other memory is ignored.
    virtual void hand_over(const std::byte* /*memory*/, std::optional<void*> /*stream*/) {}

private:
    DeviceInfo info_;
    std::int64_t staging_budget_;
};

std::shared_ptr<Device> open_device(const DeviceInfo& info, const Framework& framework = {},
                                    std::int64_t staging_budget = kLargestStagingBudget);

}  // namespace feedscope
