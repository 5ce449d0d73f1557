#pragma once
#include <cuda.h>

#include <string>
#include <string_view>

namespace feedscope {

// cuda.h turns many of these names into those of their latest versions, here and wherever they are used.
#define FEEDSCOPE_DRIVER_FUNCTIONS(X) \
    X(cuCtxPopCurrent)                \
    X(cuCtxPushCurrent)               \
    X(cuDeviceGet)                    \
    X(cuDeviceGetCount)               \
    X(cuDeviceGetName)                \
    X(cuDeviceGetPCIBusId)            \
    X(cuDevicePrimaryCtxRetain)       \
    X(cuDeviceTotalMem)               \
    X(cuEventCreate)                  \
    X(cuEventDestroy)                 \
    X(cuEventElapsedTime)             \
    X(cuEventQuery)                   \
    X(cuEventRecord)                  \
    X(cuEventSynchronize)             \
    X(cuGetErrorString)               \
    X(cuInit)                         \
    X(cuLaunchKernel)                 \
    X(cuMemAlloc)                     \
    X(cuMemFree)                      \
    X(cuMemFreeHost)                  \
    X(cuMemGetInfo)                   \
    X(cuMemHostAlloc)                 \
    X(cuMemcpyAsync)                  \
    X(cuMemcpyHtoDAsync)              \
    X(cuModuleGetFunction)            \
    X(cuModuleLoadData)               \
    X(cuStreamCreateWithPriority)     \
    X(cuStreamDestroy)                \
    X(cuStreamIsCapturing)            \
    X(cuStreamWaitEvent)              \
    X(cuThreadExchangeStreamCaptureMode)

// NVIDIA's driver library. Unlike CUDA's runtime it keeps no error or current device of its own, which would
// be the model's framework's too.
struct CudaDriver {
    std::string obstacle;  // why it cannot be used; if empty, it is started and has every function
    bool is_too_old = false;

#define FEEDSCOPE_MEMBER(name) decltype(&::name) name = nullptr;  // NOLINT(bugprone-macro-parentheses)
    FEEDSCOPE_DRIVER_FUNCTIONS(FEEDSCOPE_MEMBER)
#undef FEEDSCOPE_MEMBER
};

// The first call may take a second.
const CudaDriver& driver();

// Throws DeviceError, with "CUDA could not " before the action.
void check(CUresult result, std::string_view action);

}  // namespace feedscope
