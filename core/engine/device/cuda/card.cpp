#include "feedscope/device/cuda/card.h"

#include <map>
#include <mutex>

// cuda_kernels.cu, compiled for each architecture.
extern "C" const char feedscope_cuda_kernels[];

namespace feedscope {

Card::Scope::Scope(const Card& card) noexcept
    : is_pushed_(driver().cuCtxPushCurrent(card.context_) == CUDA_SUCCESS) {
    driver().cuThreadExchangeStreamCaptureMode(&mode_);
}

Card::Scope::~Scope() {
    driver().cuThreadExchangeStreamCaptureMode(&mode_);
    CUcontext popped = nullptr;
    if (is_pushed_) driver().cuCtxPopCurrent(&popped);
}

const Card& Card::open(int index) {
    static std::mutex mutex;
    static auto* const cards = new std::map<int, Card>;
    const std::lock_guard lock(mutex);
    if (!cards->contains(index)) cards->emplace(index, Card(index));
    return cards->at(index);
}

Card::Card(int index) : index_(index) {
    check(driver().cuDeviceGet(&device_, index), "find its card");
    check(driver().cuDevicePrimaryCtxRetain(&context_, device_), "open its card");
    const Scope scope(*this);
    CUmodule module = nullptr;
    check(driver().cuModuleLoadData(&module, feedscope_cuda_kernels), "load Feedscope's kernels");
    const auto find = [&](const char* name) {
        CUfunction function = nullptr;
        check(driver().cuModuleGetFunction(&function, module, name), "load Feedscope's kernels");
        return function;
    };
#define FEEDSCOPE_FIND(enumerator, name) find(#name),
    kernels_ = {FEEDSCOPE_PASS_KERNELS(FEEDSCOPE_FIND)};
#undef FEEDSCOPE_FIND
    copy_kernel_ = find("copy_rows");
    mix_kernel_ = find("mix_rows");
    scan_kernel_ = find("scan_rows");
}

std::string Card::bus_id() const {
    std::array<char, 32> id{};
    check(driver().cuDeviceGetPCIBusId(id.data(), id.size(), device_), "name its card");
    return id.data();
}

CudaEvent::CudaEvent(const Card& card, CUstream stream) : card_(card) {
    const Card::Scope scope(card_);
    // A waiting thread sleeps; spinning would take a core from the workers.
    check(driver().cuEventCreate(&event_, CU_EVENT_BLOCKING_SYNC), "finish its queued work");
    const CUresult recorded = driver().cuEventRecord(event_, stream);
    if (recorded != CUDA_SUCCESS) driver().cuEventDestroy(event_);
    check(recorded, "finish its queued work");
}

CudaEvent::~CudaEvent() {
    if (card_.is_inherited()) return;
    const Card::Scope scope(card_);
    driver().cuEventDestroy(event_);
}

bool CudaEvent::done() const {
    const Card::Scope scope(card_);
    const CUresult state = driver().cuEventQuery(event_);
    if (state == CUDA_ERROR_NOT_READY) return false;
    check(state, "finish its queued work");
    return true;
}

void CudaEvent::wait() const {
    if (card_.is_inherited()) return;
    const Card::Scope scope(card_);
    check(driver().cuEventSynchronize(event_), "finish its queued work");
}

Nanoseconds CudaEvent::since(const DeviceEvent& earlier) const {
    const Card::Scope scope(card_);
    float ms = 0;
    check(driver().cuEventElapsedTime(&ms, static_cast<const CudaEvent&>(earlier).event_, event_),
          "time its work");
    return static_cast<Nanoseconds>(static_cast<double>(ms) * 1e6);
}

void CudaEvent::hold_back(CUstream stream) const {
    const Card::Scope scope(card_);
    check(driver().cuStreamWaitEvent(stream, event_, 0), "order its streams");
}

}  // namespace feedscope
