#include "feedscope/source/scratch_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "feedscope/base/error.h"
#include "feedscope/base/files.h"
#include "feedscope/base/units.h"

namespace feedscope {
namespace {

[[noreturn]] void refuse(const std::string& origin, const std::string& reason) {
    throw FileError(
        fmt::format("cannot unpack {} in {}: {}; store it uncompressed, or set XDG_CACHE_HOME to "
                    "another folder",
                    origin, user_cache_folder().string(), reason));
}

}  // namespace

ScratchFile::ScratchFile(const std::string& origin) {
    std::error_code problem;
    create_directories(user_cache_folder(), problem);
    if (problem) refuse(origin, problem.message());
    std::string name = user_cache_folder() / "unpacked-XXXXXX";
    const int descriptor = ::mkostemp(name.data(), O_CLOEXEC);
    if (descriptor < 0) refuse(origin, system_reason());
    ::unlink(name.c_str());
    file_ = std::make_shared<const OpenFile>(origin, descriptor);
}

void ScratchFile::check_room(std::int64_t bytes) {
    constexpr std::int64_t kLeftFree = 64 * kMiB;
    if (bytes <= largest_size_ - size_) return;
    std::error_code problem;
    const auto free = static_cast<std::int64_t>(space(user_cache_folder(), problem).available);
    if (problem) refuse(file_->name(), problem.message());
    largest_size_ = size_ + free - kLeftFree;
    if (bytes <= largest_size_ - size_) return;
    refuse(file_->name(), fmt::format("it needs another {}, and the disk has {} free", format_bytes(bytes),
                                      format_bytes(free)));
}

void ScratchFile::append(std::span<const std::byte> bytes) {
    while (!bytes.empty()) {
        const ssize_t written = ::write(file_->descriptor(), bytes.data(), bytes.size());
        if (written < 0 && errno == EINTR) continue;
        if (written < 0) refuse(file_->name(), system_reason());
        size_ += written;
        bytes = bytes.subspan(written);
    }
}

}  // namespace feedscope
