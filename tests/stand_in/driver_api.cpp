// The driver's functions that Feedscope and torch call.
#include <cstdio>

#include "stand_in/kernel_run.h"

namespace stand_in {
namespace {

// A context's handle is its card's place here.
std::array<char, 64> contexts;

CUresult without_card(const std::function<void(Machine&)>& call) {
    return Machine::call(false, [&](Machine& machine) {
        call(machine);
        return CUDA_SUCCESS;
    });
}

// Unlike the runtime, the driver makes no context current by itself.
CUresult on_card(const std::function<CUresult(Machine&)>& call) {
    return this_thread().cards.empty() ? CUDA_ERROR_INVALID_CONTEXT : Machine::call(true, call);
}

Event& event_of(CUevent handle) {
    return *reinterpret_cast<Event*>(handle);
}

void* pointer_to(CUdeviceptr address) {
    return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace
}  // namespace stand_in

using namespace stand_in;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): cuda.h has its own.
STAND_IN_EXPORT CUresult cuDriverGetVersion(int* version) {
    const char* const given = std::getenv("STANDIN_DRIVER");
    *version = given != nullptr ? static_cast<int>(std::strtol(given, nullptr, 10)) : CUDA_VERSION;
    return CUDA_SUCCESS;
}

STAND_IN_EXPORT CUresult cuGetErrorString(CUresult error, const char** text) {
    switch (error) {
        case CUDA_SUCCESS: *text = "no error"; break;
        case CUDA_ERROR_OUT_OF_MEMORY: *text = "out of memory"; break;
        case CUDA_ERROR_NOT_INITIALIZED: *text = "initialization error"; break;
        case CUDA_ERROR_NO_DEVICE: *text = "no CUDA-capable device is detected"; break;
        case CUDA_ERROR_INVALID_CONTEXT: *text = "invalid device context"; break;
        case CUDA_ERROR_INVALID_HANDLE: *text = "invalid resource handle"; break;
        case CUDA_ERROR_NOT_READY: *text = "device not ready"; break;
        case CUDA_ERROR_ASSERT: *text = "device-side assert triggered"; break;
        case CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED:
            *text = "operation not permitted when stream is capturing";
            break;
        case CUDA_ERROR_STREAM_CAPTURE_INVALIDATED:
            *text = "operation failed due to a previous error during capture";
            break;
        case CUDA_ERROR_CAPTURED_EVENT:
            *text = "operation not permitted on an event last recorded in a capturing stream";
            break;
        default: *text = "invalid argument";
    }
    return CUDA_SUCCESS;
}

STAND_IN_EXPORT CUresult cuInit(unsigned /*flags*/) {
    return without_card([](Machine&) {});
}

STAND_IN_EXPORT CUresult cuDeviceGetCount(int* count) {
    return without_card([&](Machine&) { *count = Machine::cards(); });
}

STAND_IN_EXPORT CUresult cuDeviceGet(CUdevice* device, int index) {
    *device = index;
    return index >= 0 && index < Machine::cards() ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

STAND_IN_EXPORT CUresult cuDeviceGetName(char* name, int room, CUdevice /*device*/) {
    return without_card([&](Machine&) { std::snprintf(name, room, "%s", kCardName); });
}

// No real card is there, so nothing is asked of one.
STAND_IN_EXPORT CUresult cuDeviceGetPCIBusId(char* id, int room, CUdevice device) {
    return without_card([&](Machine&) { std::snprintf(id, room, "ffff:%02x:00.0", device); });
}

STAND_IN_EXPORT CUresult cuDeviceTotalMem(std::size_t* bytes, CUdevice /*device*/) {
    return without_card([&](Machine&) { *bytes = Machine::card_bytes(); });
}

STAND_IN_EXPORT CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
    *context = reinterpret_cast<CUcontext>(&contexts.at(device));
    return without_card([&](Machine& machine) { machine.open(device); });
}

STAND_IN_EXPORT CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned* flags, int* is_active) {
    *flags = 0;
    return without_card([&](Machine& machine) { *is_active = machine.is_open(device) ? 1 : 0; });
}

STAND_IN_EXPORT CUresult cuCtxGetCurrent(CUcontext* context) {
    const ThreadState& thread = this_thread();
    *context = thread.cards.empty() ? nullptr : reinterpret_cast<CUcontext>(&contexts.at(thread.card()));
    return CUDA_SUCCESS;
}

STAND_IN_EXPORT CUresult cuCtxPushCurrent(CUcontext context) {
    return without_card([&](Machine&) {
        this_thread().cards.push_back(static_cast<int>(reinterpret_cast<char*>(context) - contexts.data()));
    });
}

STAND_IN_EXPORT CUresult cuCtxPopCurrent(CUcontext* context) {
    cuCtxGetCurrent(context);
    if (*context == nullptr) return CUDA_ERROR_INVALID_CONTEXT;
    this_thread().cards.pop_back();
    return CUDA_SUCCESS;
}

STAND_IN_EXPORT CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
    std::swap(*mode, this_thread().capture_mode);
    return CUDA_SUCCESS;
}

STAND_IN_EXPORT CUresult cuMemGetInfo(std::size_t* free, std::size_t* total) {
    return on_card([&](Machine& machine) {
        *free = machine.free_bytes();
        *total = Machine::card_bytes();
        return CUDA_SUCCESS;
    });
}

STAND_IN_EXPORT CUresult cuMemAlloc(CUdeviceptr* address, std::size_t bytes) {
    return on_card(
        [&](Machine& machine) { return machine.allocate(reinterpret_cast<void**>(address), bytes, false); });
}

STAND_IN_EXPORT CUresult cuMemHostAlloc(void** memory, std::size_t bytes, unsigned /*flags*/) {
    return on_card([&](Machine& machine) { return machine.allocate(memory, bytes, true); });
}

STAND_IN_EXPORT CUresult cuMemFreeHost(void* memory) {
    return on_card([&](Machine& machine) { return machine.free(memory); });
}

STAND_IN_EXPORT CUresult cuMemFree(CUdeviceptr address) {
    return cuMemFreeHost(pointer_to(address));
}

STAND_IN_EXPORT CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, std::size_t bytes,
                                           CUstream stream) {
    return on_card([&](Machine& machine) {
        const Allocation* const target = machine.allocation_at(to);
        if (target == nullptr || target->card != machine.stream(stream).card)
            fault("an upload goes to memory that is not on its stream's card");
        return machine.copy(pointer_to(to), from, bytes, machine.stream(stream));
    });
}

STAND_IN_EXPORT CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, std::size_t bytes, CUstream stream) {
    return on_card([&](Machine& machine) {
        return machine.copy(pointer_to(to), pointer_to(from), bytes, machine.stream(stream));
    });
}

STAND_IN_EXPORT CUresult cuStreamCreateWithPriority(CUstream* stream, unsigned /*flags*/, int /*priority*/) {
    return on_card([&](Machine& machine) {
        *stream = reinterpret_cast<CUstream>(&machine.new_stream());
        return CUDA_SUCCESS;
    });
}

// What it has queued still runs.
STAND_IN_EXPORT CUresult cuStreamDestroy(CUstream /*stream*/) {
    return on_card([](Machine&) { return CUDA_SUCCESS; });
}

STAND_IN_EXPORT CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status) {
    return on_card([&](Machine& machine) {
        *status = machine.stream(stream).capture;
        return CUDA_SUCCESS;
    });
}

STAND_IN_EXPORT CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned /*flags*/) {
    return on_card(
        [&](Machine& machine) { return machine.hold_back(machine.stream(stream), event_of(event)); });
}

STAND_IN_EXPORT CUresult cuEventCreate(CUevent* event, unsigned /*flags*/) {
    return on_card([&](Machine&) {
        *event = reinterpret_cast<CUevent>(new Event{this_thread().card()});
        return CUDA_SUCCESS;
    });
}

STAND_IN_EXPORT CUresult cuEventDestroy(CUevent event) {
    return without_card([&](Machine&) { delete &event_of(event); });
}

STAND_IN_EXPORT CUresult cuEventRecord(CUevent event, CUstream stream) {
    return on_card([&](Machine& machine) { return machine.record(event_of(event), machine.stream(stream)); });
}

STAND_IN_EXPORT CUresult cuEventQuery(CUevent event) {
    return on_card([&](Machine& machine) { return machine.query(event_of(event)); });
}

STAND_IN_EXPORT CUresult cuEventSynchronize(CUevent event) {
    return on_card([&](Machine& machine) { return machine.wait(event_of(event)); });
}

STAND_IN_EXPORT CUresult cuEventElapsedTime(float* ms, CUevent earlier, CUevent later) {
    return on_card([&](Machine& machine) { return machine.elapsed(ms, event_of(earlier), event_of(later)); });
}

// The machine code cannot run here, but it must be there.
STAND_IN_EXPORT CUresult cuModuleLoadData(CUmodule* module, const void* image) {
    constexpr std::uint32_t kFatBinary = 0xBA55ED50;
    *module = static_cast<CUmodule>(const_cast<void*>(image));
    return on_card([&](Machine&) {
        return *static_cast<const std::uint32_t*>(image) == kFatBinary ? CUDA_SUCCESS
                                                                       : CUDA_ERROR_INVALID_IMAGE;
    });
}

STAND_IN_EXPORT CUresult cuModuleGetFunction(CUfunction* function, CUmodule /*module*/, const char* name) {
    *function = reinterpret_cast<CUfunction>(const_cast<KernelEntry*>(find_kernel(name)));
    return *function != nullptr ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

STAND_IN_EXPORT CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y,
                                        unsigned grid_z, unsigned block_x, unsigned block_y, unsigned block_z,
                                        unsigned shared_bytes, CUstream handle, void** arguments,
                                        void** /*extra*/) {
    if (grid_z != 1 || block_y != 1 || block_z != 1 || shared_bytes != 0)
        fault("a launch has more dimensions than are simulated, or shared memory");
    if (grid_x == 0 || grid_x > INT32_MAX || grid_y == 0 || grid_y > 65535 || block_x == 0 || block_x > 1024)
        return CUDA_ERROR_INVALID_VALUE;
    return on_card([&](Machine& machine) {
        Stream& stream = machine.stream(handle);
        if (stream.card != this_thread().card()) return CUDA_ERROR_INVALID_HANDLE;
        const auto& kernel = *reinterpret_cast<const KernelEntry*>(function);
        const void* const rows = *static_cast<void**>(arguments[0]);
        machine.count(kOwnLaunches);
        machine.queue(stream, [=, &machine, &stream, &kernel](const Clock& known) {
            run_grid(machine, stream, known, kernel, {grid_x, grid_y, 1}, {block_x, 1, 1}, rows);
        });
        return CUDA_SUCCESS;
    });
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
