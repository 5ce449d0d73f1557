// The runtime's functions that torch calls, and the stand-in's own.
#include <cuda_runtime_api.h>
#include <dlfcn.h>

#include <cstdio>
#include <cstring>
#include <filesystem>
#include <utility>

#include "stand_in/machine.h"

namespace stand_in {
namespace {

thread_local cudaError_t last_error = cudaSuccess;

cudaError_t noted(CUresult result) {
    const auto error = static_cast<cudaError_t>(result);
    if (error != cudaSuccess) last_error = error;
    return error;
}

// The runtime makes a context current if none is.
cudaError_t on_card(const std::function<CUresult(Machine&)>& call) {
    if (this_thread().cards.empty()) this_thread().cards.push_back(0);
    return noted(Machine::call(true, call));
}

template <class Function, class... Arguments>
cudaError_t as_driver(Function function, Arguments... arguments) {
    if (this_thread().cards.empty()) this_thread().cards.push_back(0);
    return noted(function(arguments...));
}

CUresult ask_about(Machine& machine, void* handle, CUresult (Machine::*ask)(const Event&)) {
    Stream& stream = machine.stream(handle);
    Event event{stream.card};
    machine.record(event, stream);
    // Unlike an event, a stream cannot be polled until it gives in.
    machine.run_queued(stream);
    return (machine.*ask)(event);
}

// torch counts the cards before it first uses one.
void load_operators() {
    static const bool is_loaded = [] {
        Dl_info self{};
        dladdr(reinterpret_cast<void*>(&load_operators), &self);
        const auto library =
            std::filesystem::path(self.dli_fname).replace_filename("libstand_in_operators.so");
        if (dlopen("libtorch_cuda.so", RTLD_LAZY | RTLD_NOLOAD) == nullptr) return false;
        if (dlopen(library.c_str(), RTLD_NOW) == nullptr) fault(dlerror());
        return true;
    }();
    static_cast<void>(is_loaded);
}

const void* spin_kernel = nullptr;
thread_local void* stream_of_launch = nullptr;

}  // namespace
}  // namespace stand_in

using namespace stand_in;

long standin_stat(int figure) {
    return Machine::figure(figure);
}

void standin_assert() {
    Machine::call(false, [](Machine& machine) {
        machine.fail();
        return CUDA_SUCCESS;
    });
}

int standin_begin_operator(void* stream) {
    return on_card([&](Machine& machine) {
        machine.count(kTorchOperators);
        machine.queue(machine.stream(stream), [](const Clock&) {});
        machine.run_queued(machine.stream(stream));
        return CUDA_SUCCESS;
    });
}

void standin_touch(void* handle, const void* memory, std::size_t bytes, bool writes) {
    on_card([&](Machine& machine) {
        const auto begin = reinterpret_cast<std::uintptr_t>(memory);
        const Stream& stream = machine.stream(handle);
        const Allocation* const allocation = machine.allocation_at(begin);
        if (allocation == nullptr || allocation->card != stream.card || begin + bytes > allocation->end)
            fault("a host pointer, or one beyond its allocation, in an operator of torch's");
        if (stream.capture == CU_STREAM_CAPTURE_STATUS_NONE)
            machine.touch(stream, stream.known, {begin, begin + bytes, writes}, "an operator of torch's");
        return CUDA_SUCCESS;
    });
}

void standin_queue_assert(void* stream) {
    on_card([&](Machine& machine) {
        machine.queue(machine.stream(stream), [&machine](const Clock&) { machine.fail(); });
        return CUDA_SUCCESS;
    });
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,bugprone-reserved-identifier): as CUDA has
// them.
STAND_IN_EXPORT cudaError_t cudaGetLastError() {
    return std::exchange(last_error, cudaSuccess);
}
STAND_IN_EXPORT cudaError_t cudaPeekAtLastError() {
    return last_error;
}
STAND_IN_EXPORT const char* cudaGetErrorString(cudaError_t error) {
    const char* text = nullptr;
    cuGetErrorString(static_cast<CUresult>(error), &text);
    return text;
}
STAND_IN_EXPORT cudaError_t cudaDriverGetVersion(int* version) {
    return noted(cuDriverGetVersion(version));
}

STAND_IN_EXPORT cudaError_t cudaGetDeviceCount(int* count) {
    *count = 0;
    const cudaError_t error = noted(cuDeviceGetCount(count));
    if (error == cudaSuccess) load_operators();
    return error;
}

STAND_IN_EXPORT cudaError_t cudaGetDevice(int* card) {
    *card = this_thread().card();
    return noted(cuInit(0));
}

STAND_IN_EXPORT cudaError_t cudaSetDevice(int card) {
    if (card < 0 || card >= Machine::cards()) return noted(CUDA_ERROR_INVALID_DEVICE);
    std::vector<int>& cards = this_thread().cards;
    (cards.empty() ? cards.emplace_back() : cards.back()) = card;
    CUcontext context = nullptr;
    return noted(cuDevicePrimaryCtxRetain(&context, card));
}

STAND_IN_EXPORT cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int /*card*/) {
    *properties = {};
    std::snprintf(properties->name, sizeof properties->name, "%s", kCardName);
    properties->totalGlobalMem = Machine::card_bytes();
    properties->major = 9;
    properties->multiProcessorCount = 1;
    properties->warpSize = 32;
    return cudaSuccess;
}

STAND_IN_EXPORT cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
    *least = 0;
    *greatest = -5;
    return cudaSuccess;
}

STAND_IN_EXPORT cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* memory) {
    *attributes = {};
    return noted(Machine::call(false, [&](Machine& machine) {
        if (const Allocation* const allocation =
                machine.allocation_at(reinterpret_cast<std::uintptr_t>(memory))) {
            attributes->type = allocation->card == kPinned ? cudaMemoryTypeHost : cudaMemoryTypeDevice;
            attributes->device = std::max(allocation->card, 0);
        }
        return CUDA_SUCCESS;
    }));
}

STAND_IN_EXPORT cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total) {
    return as_driver(cuMemGetInfo, free, total);
}
STAND_IN_EXPORT cudaError_t cudaMalloc(void** memory, std::size_t bytes) {
    return as_driver(cuMemAlloc, reinterpret_cast<CUdeviceptr*>(memory), bytes);
}
STAND_IN_EXPORT cudaError_t cudaHostAlloc(void** memory, std::size_t bytes, unsigned flags) {
    return as_driver(cuMemHostAlloc, memory, bytes, flags);
}
STAND_IN_EXPORT cudaError_t cudaFree(void* memory) {
    return as_driver(cuMemFreeHost, memory);
}
STAND_IN_EXPORT cudaError_t cudaFreeHost(void* memory) {
    return as_driver(cuMemFreeHost, memory);
}
STAND_IN_EXPORT cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes,
                                            cudaMemcpyKind /*kind*/, cudaStream_t stream) {
    return on_card([&](Machine& machine) { return machine.copy(to, from, bytes, machine.stream(stream)); });
}

STAND_IN_EXPORT cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned flags, int priority) {
    return as_driver(cuStreamCreateWithPriority, stream, flags, priority);
}
STAND_IN_EXPORT cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
    return as_driver(cuStreamWaitEvent, stream, event, flags);
}
STAND_IN_EXPORT cudaError_t cudaStreamQuery(cudaStream_t stream) {
    return on_card([&](Machine& machine) { return ask_about(machine, stream, &Machine::query); });
}
STAND_IN_EXPORT cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    return on_card([&](Machine& machine) { return ask_about(machine, stream, &Machine::wait); });
}
STAND_IN_EXPORT cudaError_t cudaDeviceSynchronize() {
    return on_card([](Machine& machine) { return machine.wait_for_all(); });
}

STAND_IN_EXPORT cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
    return as_driver(cuEventCreate, event, flags);
}
STAND_IN_EXPORT cudaError_t cudaEventDestroy(cudaEvent_t event) {
    return noted(cuEventDestroy(event));
}
STAND_IN_EXPORT cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
    return as_driver(cuEventRecord, event, stream);
}
STAND_IN_EXPORT cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream,
                                                     unsigned /*flags*/) {
    return as_driver(cuEventRecord, event, stream);
}
STAND_IN_EXPORT cudaError_t cudaEventQuery(cudaEvent_t event) {
    return as_driver(cuEventQuery, event);
}
STAND_IN_EXPORT cudaError_t cudaEventSynchronize(cudaEvent_t event) {
    return as_driver(cuEventSynchronize, event);
}
STAND_IN_EXPORT cudaError_t cudaEventElapsedTime(float* ms, cudaEvent_t earlier, cudaEvent_t later) {
    return as_driver(cuEventElapsedTime, ms, earlier, later);
}

// A graph is only the count of what was captured into it, and a replay does nothing.
STAND_IN_EXPORT cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
    return noted(cuThreadExchangeStreamCaptureMode(reinterpret_cast<CUstreamCaptureMode*>(mode)));
}
STAND_IN_EXPORT cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
    return as_driver(cuStreamIsCapturing, stream, reinterpret_cast<CUstreamCaptureStatus*>(status));
}
STAND_IN_EXPORT cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, cudaStreamCaptureStatus* status,
                                                     unsigned long long* id, cudaGraph_t* /*graph*/,
                                                     const cudaGraphNode_t** /*nodes*/,
                                                     const cudaGraphEdgeData** /*edges*/,
                                                     std::size_t* /*count*/) {
    if (id != nullptr) *id = reinterpret_cast<std::uintptr_t>(stream);
    return cudaStreamIsCapturing(stream, status);
}
STAND_IN_EXPORT cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode /*mode*/) {
    return on_card([&](Machine& machine) {
        machine.stream(stream).capture = CU_STREAM_CAPTURE_STATUS_ACTIVE;
        return CUDA_SUCCESS;
    });
}
STAND_IN_EXPORT cudaError_t cudaStreamEndCapture(cudaStream_t handle, cudaGraph_t* graph) {
    return on_card([&](Machine& machine) {
        Stream& stream = machine.stream(handle);
        const std::size_t nodes = std::exchange(stream.captured_nodes, 0);
        if (std::exchange(stream.capture, CU_STREAM_CAPTURE_STATUS_NONE) != CU_STREAM_CAPTURE_STATUS_ACTIVE)
            return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
        *graph = reinterpret_cast<cudaGraph_t>(new std::size_t(nodes));
        return CUDA_SUCCESS;
    });
}
STAND_IN_EXPORT cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t* /*nodes*/,
                                              std::size_t* count) {
    *count = *reinterpret_cast<std::size_t*>(graph);
    return cudaSuccess;
}
STAND_IN_EXPORT cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
    delete reinterpret_cast<std::size_t*>(graph);
    return cudaSuccess;
}
STAND_IN_EXPORT cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* made, cudaGraph_t graph,
                                                          unsigned long long /*flags*/) {
    *made = reinterpret_cast<cudaGraphExec_t>(graph);
    return cudaSuccess;
}
STAND_IN_EXPORT cudaError_t cudaGraphLaunch(cudaGraphExec_t /*graph*/, cudaStream_t /*stream*/) {
    return on_card([](Machine&) { return CUDA_SUCCESS; });
}
STAND_IN_EXPORT cudaError_t cudaGraphExecDestroy(cudaGraphExec_t /*graph*/) {
    return cudaSuccess;
}

// Of torch's own kernels only that of torch.cuda._sleep() runs, at 2 GHz. operators.cpp replaces the others.
STAND_IN_EXPORT void __cudaRegisterFunction(void** /*module*/, const char* function, const char* name) {
    if (std::strstr(name, "spin_kernel") != nullptr) spin_kernel = function;
}
STAND_IN_EXPORT unsigned __cudaPushCallConfiguration(dim3 /*grid*/, dim3 /*block*/, std::size_t /*shared*/,
                                                     void* stream) {
    stream_of_launch = stream;
    return 0;
}
STAND_IN_EXPORT cudaError_t __cudaPopCallConfiguration(dim3* /*grid*/, dim3* /*block*/,
                                                       std::size_t* /*shared*/, void** stream) {
    *stream = stream_of_launch;
    return cudaSuccess;
}
STAND_IN_EXPORT cudaError_t __cudaGetKernel(const void** kernel, const void* function) {
    *kernel = function;
    return cudaSuccess;
}
STAND_IN_EXPORT cudaError_t __cudaLaunchKernel(const void* kernel, dim3 /*grid*/, dim3 /*block*/,
                                               void** arguments, std::size_t /*shared*/, void* handle) {
    if (kernel != spin_kernel) fault("torch started a kernel that no operator on the host replaces");
    const std::chrono::nanoseconds length(*static_cast<std::int64_t*>(arguments[0]) / 2);
    return on_card([&](Machine& machine) {
        Stream& stream = machine.stream(handle);
        machine.queue(stream, [&stream, length](const Clock&) { stream.busy_until += length; });
        return CUDA_SUCCESS;
    });
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name,bugprone-reserved-identifier)
