#pragma once
#include <cstddef>

#define STAND_IN_EXPORT extern "C" __attribute__((visibility("default")))

// What the stand-in offers besides CUDA's own functions. `stream` is of the calling thread's current card.

// For tests.
enum StandInFigure {
    kCardBytes,
    kPinnedBytes,
    kOwnLaunches,
    kTorchOperators,
    kCalls,
    kCallsAfterFork,
    kUploadedBytes
};
STAND_IN_EXPORT long standin_stat(int figure);
// From now on every call fails, as after a device-side assert.
STAND_IN_EXPORT void standin_assert();

// For an operator of torch's, which runs on the host at once. This runs what the stream has queued before it.
STAND_IN_EXPORT int standin_begin_operator(void* stream);
STAND_IN_EXPORT void standin_touch(void* stream, const void* memory, std::size_t bytes, bool writes);
// The assert fires when the stream gets there.
STAND_IN_EXPORT void standin_queue_assert(void* stream);
