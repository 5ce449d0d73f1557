#pragma once
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "feedscope/base/text_reader.h"
#include "feedscope/store/open_file.h"

// Listing and reading a user's data, here or on a server. Every failure is a DataError that names the file or
// folder.
namespace feedscope {

struct FolderEntry {
    std::string_view name;  // ends with a null
    unsigned char type;     // as readdir() gives it
    int folder;             // a descriptor

    bool is_link() const noexcept;
    // Follows a link, which costs a system call.
    bool is_folder() const noexcept;
};

// True also for what archivers leave behind.
inline bool is_hidden_name(std::string_view name) noexcept {
    return name.starts_with('.') || name == "__MACOSX";
}

// Calls `visit` for each entry that is not hidden, in no particular order, until it returns false.
// Returns false if it was stopped.
bool for_each_entry(const std::string& folder, const std::function<bool(const FolderEntry&)>& visit);

// The entries that are not hidden, in byte order. None if the folder cannot be listed, so this is for looking
// around the data, not for the data itself.
std::vector<std::string> names_in(const std::filesystem::path& folder);
std::vector<std::string> subfolders_of(const std::filesystem::path& folder);

// Reads the file, or its first `most` bytes, into the start of `memory`, which only grows.
std::span<const std::byte> read_data_file(const std::string& file, std::vector<std::byte>& memory,
                                          std::int64_t most = ByteRange::kWhole);

bool is_folder(const std::filesystem::path& path);
bool is_file(const std::filesystem::path& path);
bool is_there(const std::filesystem::path& path);

std::unique_ptr<TextReader> open_text(const std::string& file);

}  // namespace feedscope
