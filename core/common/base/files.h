#pragma once
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

namespace feedscope {

// What the system says of the current errno, such as "No such file or directory".
std::string system_reason();

// Both throw FileError, naming the file.
std::string read_file(const std::filesystem::path& file);
void write_file(const std::filesystem::path& file, std::string_view bytes);

// Makes the folder and its parents. Throws FileError, naming it.
void make_folder(const std::filesystem::path& folder);

// Of the file system that has, or would have, this folder; 0 if that cannot be told.
std::int64_t free_bytes_at(std::filesystem::path folder);

// An absolute form of a path as a user typed it: `~` is their home, and the rest is relative to `base`.
// Either may be a URL; see url_as_setting().
std::filesystem::path resolve_path(const std::filesystem::path& typed, const std::filesystem::path& base);

// Feedscope's folders under XDG_DATA_HOME and XDG_CACHE_HOME. They may not exist yet.
std::filesystem::path user_data_folder();
std::filesystem::path user_cache_folder();

}  // namespace feedscope
