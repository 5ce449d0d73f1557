#pragma once
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// Listing and reading a user's data. Every failure is a DataError that names the file or folder.
namespace feedscope {

struct FolderEntry {
    std::string_view name;  // ends with a null
    unsigned char type;     // as readdir() gives it
    int folder;             // a descriptor

    bool is_link() const noexcept;
    // Follows a link, which costs a system call.
    bool is_folder() const noexcept;
};

// Calls `visit` for each entry until it returns false, in no particular order, leaving out hidden ones and
// what archivers leave behind. Returns false if it was stopped.
bool for_each_entry(const std::string& folder, const std::function<bool(const FolderEntry&)>& visit);

// Reads the file, or its first `most` bytes, into the start of `memory`, which only grows.
std::span<const std::byte> read_data_file(const std::string& file, std::vector<std::byte>& memory,
                                          std::int64_t most = std::numeric_limits<std::int64_t>::max());

bool is_folder(const std::filesystem::path& path);

// Text that changes when the file is written or replaced, even by one of the same size and date.
std::string file_version(const std::string& file);

}  // namespace feedscope
