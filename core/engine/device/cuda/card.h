#pragma once
#include <unistd.h>

#include <array>

#include "feedscope/augment/kernels/kernel_rows.h"
#include "feedscope/device/cuda/cuda_driver.h"
#include "feedscope/device/device.h"

namespace feedscope {

// A card's primary context, which is also the framework's, with our kernels loaded. It lasts as long as the
// process, and any thread may use it.
class Card {
public:
    // Makes the card current for our own calls, and for no one else's. It also lets them be made while a
    // script captures a graph, when CUDA otherwise forbids every thread to wait or to allocate.
    class Scope {
    public:
        explicit Scope(const Card& card) noexcept;
        Scope(const Scope&) = delete;
        Scope& operator=(const Scope&) = delete;
        ~Scope();

    private:
        CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
        bool is_pushed_;
    };

    // Throws DeviceError.
    static const Card& open(int index);

    int index() const noexcept { return index_; }
    std::string bus_id() const;
    CUfunction kernel(Kernel kernel) const { return kernels_[static_cast<int>(kernel)]; }
    CUfunction copy_kernel() const noexcept { return copy_kernel_; }
    CUfunction mix_kernel() const noexcept { return mix_kernel_; }
    CUfunction scan_kernel() const noexcept { return scan_kernel_; }

    // A forked child may not call CUDA at all, so it leaves alone what it was given.
    bool is_inherited() const noexcept { return getpid() != process_; }

private:
    explicit Card(int index);

    int index_;
    pid_t process_ = getpid();
    CUdevice device_ = 0;
    CUcontext context_ = nullptr;
    std::array<CUfunction, kKernelCount> kernels_{};
    CUfunction copy_kernel_ = nullptr;
    CUfunction mix_kernel_ = nullptr;
    CUfunction scan_kernel_ = nullptr;
};

// Recorded as it is made.
class CudaEvent final : public DeviceEvent {
public:
    CudaEvent(const Card& card, CUstream stream);
    CudaEvent(const CudaEvent&) = delete;
    CudaEvent& operator=(const CudaEvent&) = delete;
    ~CudaEvent() override;

    bool done() const override;
    void wait() const override;
    Nanoseconds since(const DeviceEvent& earlier) const override;
    // Whatever is queued on `stream` from now on comes after this.
    void hold_back(CUstream stream) const;

private:
    const Card& card_;
    CUevent event_ = nullptr;
};

}  // namespace feedscope
