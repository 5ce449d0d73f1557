#include "feedscope/base/machine.h"

#include <sched.h>
#include <sys/utsname.h>

#include <algorithm>
#include <fstream>
#include <optional>
#include <sstream>
#include <vector>

#include "feedscope/base/text.h"
#include "feedscope/base/units.h"

namespace feedscope {
namespace fs = std::filesystem;
namespace {

// The rest of the first line that starts with `label`.
std::string text_after(const fs::path& file, std::string_view label) {
    std::ifstream in(file);
    for (std::string line; std::getline(in, line);) {
        if (line.starts_with(label)) return line.substr(label.size());
    }
    return {};
}

// Empty where the file is missing or says "max" or -1, as it does for no limit.
std::optional<std::int64_t> number_after(const fs::path& file, std::string_view label = "", int skip = 0) {
    std::istringstream words(text_after(file, label));
    std::int64_t number = -1;
    for (int i = 0; i <= skip; ++i) words >> number;
    return words && number >= 0 ? std::optional(number) : std::nullopt;
}

// This process's cgroups and their ancestors, version 2 or version 1: a limit may sit on any of them.
std::vector<fs::path> cgroup_folders(const fs::path& root) {
    std::vector<fs::path> folders;
    std::ifstream in(root / "proc/self/cgroup");
    for (std::string id, controllers, group;
         std::getline(in, id, ':') && std::getline(in, controllers, ':') && std::getline(in, group);) {
        folders.push_back(root / "sys/fs/cgroup" / controllers);
        for (const fs::path& part : fs::path(group).relative_path()) folders.push_back(folders.back() / part);
    }
    return folders;
}

int within_quotas(std::int64_t cpus, const fs::path& root) {
    const auto apply = [&](std::optional<std::int64_t> quota, std::optional<std::int64_t> period) {
        if (quota && period > 0) cpus = std::min(cpus, divide_up(*quota, *period));
    };
    for (const fs::path& group : cgroup_folders(root)) {
        apply(number_after(group / "cpu.max"), number_after(group / "cpu.max", "", 1));
        apply(number_after(group / "cpu.cfs_quota_us"), number_after(group / "cpu.cfs_period_us"));
    }
    return static_cast<int>(std::max<std::int64_t>(cpus, 1));
}

int allowed_cpus() {
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : CPU_SETSIZE;
}

// Of a list such as "0-3,8"; 0 where the file is missing.
std::int64_t cpus_listed_in(const fs::path& file) {
    std::istringstream list(text_after(file, ""));
    std::int64_t count = 0;
    for (std::int64_t first = 0; list >> first; list.ignore()) {
        std::int64_t last = first;
        if (list.peek() == '-') list.ignore() >> last;
        count += last - first + 1;
    }
    return count;
}

// Slurm binds a task with a cgroup of this name, beneath those of its job and its step.
bool is_of_one_task(const fs::path& group) {
    return group.filename().string().starts_with("task_");
}

}  // namespace

std::string_view version() {
    return FEEDSCOPE_VERSION;
}

int usable_cpus(const fs::path& root) {
    return within_quotas(allowed_cpus(), root);
}

int unbound_cpus(const fs::path& root) {
    std::int64_t cpus = cpus_listed_in(root / "sys/devices/system/cpu/online");
    for (const fs::path& group : cgroup_folders(root)) {
        const std::int64_t listed = cpus_listed_in(group / "cpuset.cpus");
        if (listed > 0 && !is_of_one_task(group)) cpus = std::min(cpus, listed);
    }
    return within_quotas(std::max<std::int64_t>(cpus, allowed_cpus()), root);
}

std::int64_t available_memory(const fs::path& root) {
    return memory_for_a_rank(1, 1, root);
}

std::int64_t memory_for_a_rank(std::int64_t ranks_on_host, std::int64_t ranks_in_task, const fs::path& root) {
    std::int64_t available =
        number_after(root / "proc/meminfo", "MemAvailable:").value_or(0) * kKiB / ranks_on_host;
    const auto apply = [&](const fs::path& group, const char* limit_file, const char* usage_file,
                           const std::string& total) {
        const auto limit = number_after(group / limit_file);
        if (!limit) return;
        // Usage includes page cache that the kernel gives back on demand.
        const std::int64_t held = number_after(group / usage_file).value_or(0) -
                                  number_after(group / "memory.stat", total + "inactive_file ").value_or(0) -
                                  number_after(group / "memory.stat", total + "active_file ").value_or(0);
        available = std::min(available, (*limit - std::max<std::int64_t>(held, 0)) /
                                            (is_of_one_task(group) ? ranks_in_task : ranks_on_host));
    };
    for (const fs::path& group : cgroup_folders(root)) {
        apply(group, "memory.max", "memory.current", "");
        apply(group, "memory.limit_in_bytes", "memory.usage_in_bytes", "total_");
    }
    return std::max<std::int64_t>(available, 0);
}

std::int64_t process_memory() {
    return number_after("/proc/self/status", "VmRSS:").value_or(0) * kKiB;
}

std::string cpu_model() {
    const std::string line = text_after("/proc/cpuinfo", "model name\t:");
    return line.empty() ? "CPU" : std::string(trimmed(line));
}

std::string host_name() {
    utsname names{};
    uname(&names);
    return names.nodename;
}

std::string versions_text(std::string_view feedscope, std::string_view torch) {
    return "Feedscope " + std::string(feedscope) + (torch.empty() ? "" : ", torch " + std::string(torch));
}

}  // namespace feedscope
