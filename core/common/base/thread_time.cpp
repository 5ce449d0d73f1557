#include "feedscope/base/thread_time.h"

#include <unistd.h>

#include <sched.h>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <fstream>
#include <memory>
#include <sstream>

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

Nanoseconds idle_core_time() {
    cpu_set_t usable;
    if (sched_getaffinity(0, sizeof usable, &usable) != 0) return 0;
    std::ifstream file("/proc/stat");
    std::string line;
    std::getline(file, line);  // the sum over all cores
    std::int64_t ticks = 0;
    while (std::getline(file, line) && line.starts_with("cpu")) {
        // The core's number, then user, nice, system, idle, and idle while waiting for storage.
        std::array<std::int64_t, 6> numbers{};
        std::istringstream words(line.substr(3));
        for (std::int64_t& number : numbers) words >> number;
        if (numbers[0] < CPU_SETSIZE && CPU_ISSET(numbers[0], &usable)) ticks += numbers[4] + numbers[5];
    }
    return ticks * (1'000'000'000 / sysconf(_SC_CLK_TCK));
}

}  // namespace feedscope
