#pragma once
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <stop_token>

namespace feedscope {

// Returns false as soon as a stop is requested.
inline bool sleep_unless_stopped(const std::stop_token& stop, std::chrono::milliseconds duration) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    return !std::condition_variable_any().wait_for(lock, stop, duration,
                                                   [&] { return stop.stop_requested(); });
}

}  // namespace feedscope
