#pragma once
#include <cstdint>
#include <filesystem>
#include <span>

namespace feedscope {

// Whether other machines may share a file system of this statfs type. All of FUSE counts, since its type
// does not say what lies behind it.
bool is_network_type(std::uint32_t type) noexcept;

// Of the file, or of its folder if it does not exist. FEEDSCOPE_FILE_SYSTEM, set to "network" or "local",
// gives the answer for every file.
bool is_on_network(const std::filesystem::path& file);

// Makes an empty file for this user alone, in a temporary folder that is local if any is. Throws FileError.
std::filesystem::path make_local_file();

// An open file. Every failure is a FileError that names it.
class Descriptor {
public:
    Descriptor(std::filesystem::path file, int flags);
    ~Descriptor();
    Descriptor(const Descriptor&) = delete;
    Descriptor& operator=(const Descriptor&) = delete;

    int number() const noexcept { return number_; }

    // The part of `buffer` that was filled: all of it, unless the file ends first.
    std::span<char> read(std::int64_t offset, std::span<char> buffer) const;
    void write(std::int64_t offset, std::span<const char> bytes) const;
    // Returns once the disk, or the server, has all that was written.
    void flush() const;

private:
    [[noreturn]] void fail(const char* verb) const;

    std::filesystem::path file_;
    int number_;
};

}  // namespace feedscope
