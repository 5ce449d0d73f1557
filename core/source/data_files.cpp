#include "feedscope/source/data_files.h"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <memory>

#include "feedscope/base/error.h"
#include "feedscope/base/files.h"
#include "feedscope/base/units.h"

namespace feedscope {
namespace {

class OpenFile {
public:
    // Not blocking keeps a named pipe from hanging the run; it changes nothing for a file.
    explicit OpenFile(const std::string& file)
        : descriptor_(::open(file.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
        if (descriptor_ < 0) throw DataError(file, "cannot open it: " + system_reason());
    }
    OpenFile(const OpenFile&) = delete;
    OpenFile& operator=(const OpenFile&) = delete;
    ~OpenFile() { ::close(descriptor_); }

    int descriptor() const noexcept { return descriptor_; }

private:
    int descriptor_;
};

}  // namespace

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
        if (name.starts_with('.') || name == "__MACOSX") continue;
        if (!visit({name, entry->d_type, ::dirfd(listing.get())})) return false;
    }
    throw DataError(folder, "cannot list the folder: " + system_reason());
}

std::span<const std::byte> read_data_file(const std::string& file, std::vector<std::byte>& memory,
                                          std::int64_t most) {
    constexpr std::int64_t kLargestFile = 2 * kGiB;
    const OpenFile open(file);
    struct stat status {};
    if (::fstat(open.descriptor(), &status) != 0) throw DataError(file, "cannot read it: " + system_reason());
    const std::int64_t wanted = std::min<std::int64_t>(status.st_size, most);
    if (wanted > kLargestFile) {
        throw DataError(file,
                        "expected at most " + format_bytes(kLargestFile) + ", found " + format_bytes(wanted));
    }
    if (std::ssize(memory) < wanted) memory.resize(wanted);

    std::int64_t size = 0;
    while (size < wanted) {
        const ssize_t got = ::read(open.descriptor(), memory.data() + size, wanted - size);
        if (got == 0) break;
        if (got < 0 && errno != EINTR) throw DataError(file, "cannot read it: " + system_reason());
        size += std::max<ssize_t>(got, 0);
    }
    return {memory.data(), static_cast<std::size_t>(size)};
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
