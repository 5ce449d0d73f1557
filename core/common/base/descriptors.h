#pragma once
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>

// System calls on open files, repeated until they are done. A failure sets errno, and the caller words the
// error.
namespace feedscope {

// How many bytes it read, which is fewer than asked only at the end of the file; or -1.
std::int64_t read_all_at(int descriptor, std::int64_t offset, std::span<std::byte> to) noexcept;
bool write_all_at(int descriptor, std::int64_t offset, std::span<const std::byte> from) noexcept;

// A file without a name, which is gone when the process ends, however it ends; or -1.
int open_unnamed_file(const std::filesystem::path& folder);

}  // namespace feedscope
