#include "feedscope/base/thread_time.h"

#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <memory>

namespace feedscope {
namespace {

Nanoseconds time_of(clockid_t clock) {
    timespec time{};
    ::clock_gettime(clock, &time);
    return Nanoseconds{time.tv_sec} * 1'000'000'000 + time.tv_nsec;
}

}  // namespace

Nanoseconds thread_cpu_time() noexcept {
    return time_of(CLOCK_THREAD_CPUTIME_ID);
}

Nanoseconds process_cpu_time() noexcept {
    return time_of(CLOCK_PROCESS_CPUTIME_ID);
}

Nanoseconds thread_queued_time() noexcept {
    thread_local const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(
        std::fopen("/proc/thread-self/schedstat", "re"), std::fclose);
    std::array<char, 80> text{};
    if (!file || ::pread(fileno(file.get()), text.data(), text.size() - 1, 0) <= 0) return 0;
    // It is the second number.
    char* rest = nullptr;
    std::strtoll(text.data(), &rest, 10);
    return std::strtoll(rest, nullptr, 10);
}

}  // namespace feedscope
