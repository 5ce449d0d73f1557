#pragma once
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

namespace feedscope {

std::string_view version();

// What this process may really use, after its affinity mask and its cgroups' limits.
// `root` holds proc/ and sys/; tests give a folder of their own.
int usable_cpus(const std::filesystem::path& root = "/");
std::int64_t available_memory(const std::filesystem::path& root = "/");

// The cores that this process could use if it were not bound to some, within its cgroups' limits.
int unbound_cpus(const std::filesystem::path& root = "/");

// One rank's part of available_memory(). A limit that Slurm has put on each task is shared only by the ranks
// of that task.
std::int64_t memory_for_a_rank(std::int64_t ranks_on_host, std::int64_t ranks_in_task,
                               const std::filesystem::path& root = "/");

// This process's resident set, in bytes.
std::int64_t process_memory();

std::string cpu_model();
std::string host_name();

// "Feedscope 0.1.0, torch 2.11.0". The latter is empty where none was used.
std::string versions_text(std::string_view feedscope, std::string_view torch);

}  // namespace feedscope
