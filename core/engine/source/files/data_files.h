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

struct ByteRange {
    std::int64_t offset = 0;
    std::int64_t bytes = 0;
};

// A file that is read by position. Any thread may call it without locking.
class OpenFile {
public:
    explicit OpenFile(std::string file);
    // Takes the descriptor over.
    OpenFile(std::string name, int descriptor) noexcept : name_(std::move(name)), descriptor_(descriptor) {}
    OpenFile(OpenFile&& other) noexcept;
    OpenFile& operator=(OpenFile&&) = delete;
    ~OpenFile();

    const std::string& name() const noexcept { return name_; }
    int descriptor() const noexcept { return descriptor_; }
    // As it is now. Refuses a folder.
    std::int64_t size() const;
    // When it was last written, in nanoseconds.
    std::int64_t modified() const;
    // Returns how many bytes it read, which is fewer only at the end of the file.
    std::int64_t read_at(std::int64_t offset, std::span<std::byte> out) const;
    // The same into the start of `memory`, which only grows. Refuses more than 2 GiB.
    std::span<const std::byte> read(ByteRange range, std::vector<std::byte>& memory) const;

private:
    std::string name_;
    int descriptor_;
};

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
                                          std::int64_t most = std::numeric_limits<std::int64_t>::max());

bool is_folder(const std::filesystem::path& path);

// Text that changes when the file is written or replaced, even by one of the same size and date.
std::string file_version(const std::string& file);

}  // namespace feedscope
