#pragma once
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace feedscope {

bool named_as_tar(std::string_view name);

// True for a glob, or a path with braces, unless a file has that very name.
bool is_path_pattern(const std::filesystem::path& path);

// In byte order; there may be none.
std::vector<std::string> tar_files_in(const std::string& folder);

// The file, the tar files in the folder, or what the pattern stands for: a{08..10} is a08, a09 and a10,
// {a,b} is a and b, and a glob's matches come in byte order. Throws DataError if there is none.
std::vector<std::string> shard_paths(const std::filesystem::path& path);

}  // namespace feedscope
