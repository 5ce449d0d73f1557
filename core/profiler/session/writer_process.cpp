#include "feedscope/session/writer_process.h"

#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <sstream>

namespace feedscope {
namespace {

constexpr double kLongestSilenceSeconds = 10;
constexpr const char* kFollowerMark = " follower";

std::string first_line(const std::string& file) {
    std::ifstream in(file);
    std::string line;
    std::getline(in, line);
    return line;
}

std::string this_system() {
    std::error_code no_namespaces;
    return first_line("/proc/sys/kernel/random/boot_id") + " " +
           std::filesystem::read_symlink("/proc/self/ns/pid", no_namespaces).string();
}

// -1 for a process that is gone or is a zombie.
std::int64_t start_ticks(std::int64_t pid) {
    constexpr int kFieldsBetweenStateAndStart = 18;
    const std::string stat = first_line(fmt::format("/proc/{}/stat", pid));
    std::istringstream fields(stat.substr(stat.rfind(')') + 1));
    std::string state;
    std::string skipped;
    std::int64_t ticks = 0;
    fields >> state;
    for (int i = 0; i < kFieldsBetweenStateAndStart; ++i) fields >> skipped;
    return fields >> ticks && state != "Z" ? ticks : -1;
}

}  // namespace

WriterProcess WriterProcess::current() {
    return of(getpid());
}

WriterProcess WriterProcess::of(std::int64_t pid) {
    return {this_system(), pid, start_ticks(pid)};
}

WriterProcess WriterProcess::follower() {
    return {this_system() + kFollowerMark, getpid(), start_ticks(getpid())};
}

bool WriterProcess::is_follower() const {
    return system.ends_with(kFollowerMark);
}

bool WriterProcess::is_alive(double seconds_since_last_write) const {
    return system.starts_with(this_system()) ? started >= 0 && start_ticks(pid) == started
                                             : seconds_since_last_write < kLongestSilenceSeconds;
}

}  // namespace feedscope
