#include "feedscope/source/files/data_files.h"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <memory>
#include <utility>

#include "feedscope/base/descriptors.h"
#include "feedscope/base/error.h"
#include "feedscope/base/files.h"
#include "feedscope/base/units.h"

namespace feedscope {
namespace {

std::vector<std::string> some_entries(const std::string& folder,
                                      const std::function<bool(const FolderEntry&)>& is_wanted) {
    std::vector<std::string> names;
    try {
        for_each_entry(folder, [&](const FolderEntry& entry) {
            if (is_wanted(entry)) names.emplace_back(entry.name);
            return true;
        });
    } catch (const DataError&) {
        return {};
    }
    std::ranges::sort(names);
    return names;
}

}  // namespace

// Not blocking keeps a named pipe from hanging the run. A file on which another program, such as a file
// server, holds a lease is worth the wait.
OpenFile::OpenFile(std::string file)
    : name_(std::move(file)), descriptor_(::open(name_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
    if (descriptor_ < 0 && errno == EWOULDBLOCK) descriptor_ = ::open(name_.c_str(), O_RDONLY | O_CLOEXEC);
    if (descriptor_ < 0) throw DataError(name_, "cannot open it: " + system_reason());
}

OpenFile::OpenFile(OpenFile&& other) noexcept
    : name_(std::move(other.name_)), descriptor_(std::exchange(other.descriptor_, -1)) {}

OpenFile::~OpenFile() {
    if (descriptor_ >= 0) ::close(descriptor_);
}

std::int64_t OpenFile::size() const {
    struct stat status {};
    if (::fstat(descriptor_, &status) != 0) throw DataError(name_, "cannot read it: " + system_reason());
    if (S_ISDIR(status.st_mode)) throw DataError(name_, "expected a file, found a folder");
    return status.st_size;
}

std::int64_t OpenFile::modified() const {
    struct stat status {};
    if (::fstat(descriptor_, &status) != 0) throw DataError(name_, "cannot read it: " + system_reason());
    return static_cast<std::int64_t>(status.st_mtim.tv_sec * 1'000'000'000ULL + status.st_mtim.tv_nsec);
}

std::int64_t OpenFile::read_at(std::int64_t offset, std::span<std::byte> out) const {
    const std::int64_t size = read_all_at(descriptor_, offset, out);
    if (size < 0) throw DataError(name_, "cannot read it: " + system_reason());
    return size;
}

std::span<const std::byte> OpenFile::read(ByteRange range, std::vector<std::byte>& memory) const {
    constexpr std::int64_t kLargestRead = 2 * kGiB;
    if (range.bytes > kLargestRead) {
        throw DataError(
            name_, "expected at most " + format_bytes(kLargestRead) + ", found " + format_bytes(range.bytes));
    }
    if (std::ssize(memory) < range.bytes) memory.resize(range.bytes);
    return std::span(memory).first(read_at(range.offset, std::span(memory).first(range.bytes)));
}

bool FolderEntry::is_link() const noexcept {
    return type == DT_LNK;
}

bool FolderEntry::is_folder() const noexcept {
    if (type != DT_LNK && type != DT_UNKNOWN) return type == DT_DIR;
    struct stat status {};
    return ::fstatat(folder, name.data(), &status, 0) == 0 && S_ISDIR(status.st_mode);
}

bool for_each_entry(const std::string& folder, const std::function<bool(const FolderEntry&)>& visit) {
    // std::filesystem would parse every entry's whole path, which takes several times as long.
    const std::unique_ptr<DIR, int (*)(DIR*)> listing(::opendir(folder.c_str()), ::closedir);
    while (listing) {
        errno = 0;
        const dirent* entry = ::readdir(listing.get());
        if (entry == nullptr && errno == 0) return true;
        if (entry == nullptr) break;
        const std::string_view name = entry->d_name;
        if (is_hidden_name(name)) continue;
        if (!visit({name, entry->d_type, ::dirfd(listing.get())})) return false;
    }
    throw DataError(folder, "cannot list the folder: " + system_reason());
}

std::vector<std::string> names_in(const std::filesystem::path& folder) {
    return some_entries(folder, [](const FolderEntry& /*entry*/) { return true; });
}

std::vector<std::string> subfolders_of(const std::filesystem::path& folder) {
    return some_entries(folder, &FolderEntry::is_folder);
}

std::span<const std::byte> read_data_file(const std::string& file, std::vector<std::byte>& memory,
                                          std::int64_t most) {
    const OpenFile open(file);
    return open.read({0, std::min(open.size(), most)}, memory);
}

bool is_folder(const std::filesystem::path& path) {
    std::error_code ignored;
    return std::filesystem::is_directory(path, ignored);
}

std::string file_version(const std::string& file) {
    struct stat status {};
    if (::stat(file.c_str(), &status) != 0) throw DataError(file, "cannot open it: " + system_reason());
    return fmt::format("{} {} {}.{} {}.{}", status.st_ino, status.st_size, status.st_mtim.tv_sec,
                       status.st_mtim.tv_nsec, status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

}  // namespace feedscope
