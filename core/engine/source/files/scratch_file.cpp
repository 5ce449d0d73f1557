#include "feedscope/source/files/scratch_file.h"

#include <fmt/format.h>

#include "feedscope/base/descriptors.h"
#include "feedscope/base/error.h"
#include "feedscope/base/files.h"
#include "feedscope/base/units.h"
#include "feedscope/base/url.h"

namespace feedscope {
namespace {

[[noreturn]] void refuse(const std::string& origin, const std::string& reason) {
    if (is_url(origin))
        throw FileError(fmt::format("cannot copy {} to {}: {}; set XDG_CACHE_HOME to another folder", origin,
                                    user_cache_folder().string(), reason));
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
    const int descriptor = open_unnamed_file(user_cache_folder());
    if (descriptor < 0) refuse(origin, system_reason());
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
    if (!write_all_at(file_->descriptor(), size_, bytes)) refuse(file_->name(), system_reason());
    size_ += std::ssize(bytes);
}

}  // namespace feedscope
