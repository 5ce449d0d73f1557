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

// This process's resident set, in bytes.
std::int64_t process_memory();

std::string cpu_model();
std::string host_name();

}  // namespace feedscope
