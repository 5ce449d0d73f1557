#pragma once
#include <array>
#include <cstdint>
#include <string_view>

#include "feedscope/base/clock.h"
#include "feedscope/base/enum_array.h"

// What each kind of work cost, apart from waiting for a core: the raw material of predictions.
namespace feedscope {

enum class Task : std::uint8_t {
    // A worker's, for each sample.
    Measure,        // reading a picture's header
    Source,         // reading and decoding
    DiskFirstRead,  // with its verification
    DiskRead,
    DiskFill,
    RamFill,
    Decode,  // of a sample that a tier kept as stored
    Stored,  // takes no time: the samples read from the source, and their bytes as stored there
    Row,     // the steps, or the copy into the batch or its staging
    // A worker's, between parts.
    Plan,         // for each pick; by one worker at a time
    Calibration,  // see time_calibration()
    Finish,       // a user's transform, for each row
    Handover,     // for each part: locks and waking up
    // The copy stream's.
    Upload,     // for each batch
    DeviceRow,  // the kernels; its bytes are those of the uploaded samples as they are stored
    // The training loop's, for each step.
    Step,  // its `asleep` is the step's whole length on the device
    Loop,  // its thread's times, within steps and between them
    // Of the usable cores: `asleep` is their idle time, within stretches that took `queued` together.
    Idle,
    // Of all threads together.
    Process,
};

inline constexpr std::size_t kTaskCount = static_cast<std::size_t>(Task::Process) + 1;

template <class Value>
using PerTask = EnumArray<Task, Value, kTaskCount>;

constexpr std::string_view name_of(Task task) {
    return PerTask<std::string_view>{{"measure", "source", "disk_first_read", "disk_read", "disk_fill",
                                      "ram_fill", "decode", "stored", "row", "plan", "yardstick", "finish",
                                      "handover", "upload", "device_row", "step", "loop", "idle",
                                      "process"}}[task];
}

struct Cost {
    std::int64_t count = 0;
    std::int64_t bytes = 0;
    Nanoseconds cpu = 0;
    Nanoseconds asleep = 0;  // waiting for storage or a device
    Nanoseconds queued = 0;  // ready to run, without a core

    Cost& operator+=(const Cost& more) {
        return *this = {count + more.count, bytes + more.bytes, cpu + more.cpu, asleep + more.asleep,
                        queued + more.queued};
    }
    bool operator==(const Cost&) const = default;
};

}  // namespace feedscope
