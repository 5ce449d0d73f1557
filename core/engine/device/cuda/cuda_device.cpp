#include "feedscope/device/cuda/cuda_device.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "feedscope/augment/kernels/mix_share.h"
#include "feedscope/base/error.h"
#include "feedscope/device/cuda/card_memory.h"
#include "feedscope/device/cuda/gpu_use.h"
#include "feedscope/device/cuda/launch_shape.h"
#include "feedscope/device/cuda/pinned_memory.h"
#include "feedscope/device/scan_share.h"

namespace feedscope {
namespace {

// It never waits for the default stream.
class OwnStream {
public:
    OwnStream(const Card& card, int priority) : card_(card) {
        const Card::Scope scope(card_);
        check(driver().cuStreamCreateWithPriority(&handle_, CU_STREAM_NON_BLOCKING, priority),
              "make a stream");
    }
    OwnStream(const OwnStream&) = delete;
    OwnStream& operator=(const OwnStream&) = delete;
    ~OwnStream() {
        if (card_.is_inherited()) return;
        const Card::Scope scope(card_);
        driver().cuStreamDestroy(handle_);
    }

    CUstream handle() const noexcept { return handle_; }

private:
    const Card& card_;
    CUstream handle_ = nullptr;
};

class CudaDevice final : public Device {
public:
    CudaDevice(const DeviceInfo& info, const Framework& framework, std::int64_t staging_budget)
        : Device(info, staging_budget),
          card_(Card::open(info.index)),
          framework_(framework),
          memory_(std::make_shared<CardMemory>(card_, framework)),
          pinned_(std::make_shared<PinnedMemory>(card_, staging_budget)) {}

    ~CudaDevice() override {
        if (!card_.is_inherited()) memory_->close();
    }

    DeviceMemory memory() const override {
        DeviceMemory memory = memory_->measure();
        memory.released_bytes = framework_.released_bytes(card_.index());
        return memory;
    }
    std::int64_t pinned_bytes() const override { return pinned_->bytes(); }
    std::optional<double> use() const override { return use_.now(); }

    Memory allocate(std::int64_t bytes, Stream first_user) override {
        if (Memory memory = memory_->allocate(bytes, handle_of(first_user))) return memory;
        throw OutOfDeviceMemory(
            fmt::format("{} has no room for {} more; lower tiers.vram, loader.prefetch or loader.batch_size",
                        info().name, format_bytes(bytes)));
    }

    void trim() override { memory_->trim(); }
    void reclaim() override { framework_.empty_cache(); }

    // From ordinary memory the driver copies in pieces, and the transfer thread waits for it.
    Memory allocate_staging(std::int64_t bytes) override {
        Memory pinned = pinned_->allocate(bytes);
        return pinned ? pinned : pageable_.allocate(bytes);
    }

    void upload(std::byte* to, const std::byte* staging, std::int64_t bytes) override {
        const Card::Scope scope(card_);
        check(
            driver().cuMemcpyHtoDAsync(reinterpret_cast<CUdeviceptr>(to), staging, bytes, uploads_.handle()),
            "copy a batch");
    }

    void gather(const CopyRow* on_device, std::span<const CopyRow> rows) override {
        constexpr std::int64_t kWidestWord = 16;
        std::int64_t bytes = 0;
        for (const CopyRow& row : rows) bytes = std::max(bytes, row.bytes);
        if (bytes > 0)
            launch(card_.copy_kernel(), on_device, std::ssize(rows), divide_up(bytes, kWidestWord));
    }

    void augment(const KernelRow* on_device, std::span<const KernelRow> rows) override {
        std::array<std::int64_t, kKernelCount> items{};
        for (const KernelRow& row : rows) {
            for (int kernel = 0; kernel < kKernelCount; ++kernel) {
                if (row.runs(static_cast<Kernel>(kernel)))
                    items[kernel] = std::max(items[kernel], items_of(static_cast<Kernel>(kernel), row));
            }
        }
        for (int kernel = 0; kernel < kKernelCount; ++kernel) {
            if (items[kernel] > 0)
                launch(card_.kernel(static_cast<Kernel>(kernel)), on_device, std::ssize(rows), items[kernel]);
        }
    }

    void mix(const MixRow* on_device, std::span<const MixRow> rows) override {
        for (const MixRow& row : rows) launch(card_.mix_kernel(), on_device++, 1, row.items());
    }

    void copy(std::byte* to, const std::byte* from, std::int64_t bytes) override {
        CUstream stream = handle_of(Stream::Compute);
        const Card::Scope scope(card_);
        check(driver().cuMemcpyAsync(reinterpret_cast<CUdeviceptr>(to), reinterpret_cast<CUdeviceptr>(from),
                                     bytes, stream),
              "copy a batch");
    }

    void scan(ScanRow* on_device, std::int64_t rows, std::int64_t longest) override {
        launch(card_.scan_kernel(), on_device, rows, longest, Stream::Compute);
    }

    std::unique_ptr<DeviceEvent> mark(Stream stream) override {
        return std::make_unique<CudaEvent>(card_, handle_of(stream));
    }
    void hold_back(Stream stream, const DeviceEvent& until) override {
        static_cast<const CudaEvent&>(until).hold_back(handle_of(stream));
    }

    void hand_over(const std::byte* memory, std::optional<void*> stream) override {
        memory_->add_user(memory, stream ? static_cast<CUstream>(*stream) : handle_of(Stream::Compute));
    }

private:
    // The highest of any card's, so that a batch's short kernels need not queue behind the model's.
    static constexpr int kHighPriority = -100;

    CUstream handle_of(Stream stream) const {
        if (stream == Stream::Compute) return static_cast<CUstream>(framework_.stream(card_.index()));
        return (stream == Stream::Upload ? uploads_ : kernels_).handle();
    }

    template <class Row>
    void launch(CUfunction kernel, const Row* rows, std::int64_t count, std::int64_t items,
                Stream on = Stream::Kernels) const {
        CUstream stream = handle_of(on);
        const Card::Scope scope(card_);
        const LaunchShape shape = launch_shape(count, items);
        for (; count > 0; count -= LaunchShape::kMostRows, rows += LaunchShape::kMostRows) {
            std::array<void*, 1> arguments{static_cast<void*>(&rows)};
            check(driver().cuLaunchKernel(kernel, shape.blocks, std::min(count, LaunchShape::kMostRows), 1,
                                          shape.threads, 1, 1, 0, stream, arguments.data(), nullptr),
                  "start a kernel");
        }
    }

    const Card& card_;
    const Framework framework_;
    const OwnStream uploads_{card_, 0};
    const OwnStream kernels_{card_, kHighPriority};
    const std::shared_ptr<CardMemory> memory_;
    const std::shared_ptr<PinnedMemory> pinned_;
    HostPool pageable_;
    GpuUse use_{card_.bus_id()};
};

}  // namespace

CudaSurvey survey_cuda() {
    CudaSurvey survey{.obstacle = driver().obstacle, .is_driver_too_old = driver().is_too_old};
    int count = 0;
    if (survey.obstacle.empty()) check(driver().cuDeviceGetCount(&count), "count its cards");
    for (int index = 0; index < count; ++index) {
        CUdevice device = 0;
        std::array<char, 256> model{};
        std::size_t bytes = 0;
        check(driver().cuDeviceGet(&device, index), "describe a card");
        check(driver().cuDeviceGetName(model.data(), model.size(), device), "describe a card");
        check(driver().cuDeviceTotalMem(&bytes, device), "describe a card");
        survey.devices.push_back({DeviceKind::Cuda, index, fmt::format("cuda:{}", index), model.data(),
                                  static_cast<std::int64_t>(bytes)});
    }
    return survey;
}

std::shared_ptr<Device> open_cuda_device(const DeviceInfo& info, const Framework& framework,
                                         std::int64_t staging_budget) {
    return std::make_shared<CudaDevice>(info, framework, staging_budget);
}

}  // namespace feedscope
