#pragma once
#include <chrono>
#include <cstdint>

namespace feedscope {

using Nanoseconds = std::int64_t;

// Monotonic; only differences mean anything.
inline Nanoseconds now() noexcept {
    return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

constexpr double to_ms(Nanoseconds duration) noexcept {
    return static_cast<double>(duration) / 1e6;
}
constexpr double to_seconds(Nanoseconds duration) noexcept {
    return static_cast<double>(duration) / 1e9;
}

inline double unix_time() noexcept {
    return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

}  // namespace feedscope
