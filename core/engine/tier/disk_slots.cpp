#include "feedscope/tier/disk_slots.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "feedscope/base/descriptors.h"
#include "feedscope/base/error.h"
#include "feedscope/base/files.h"

namespace feedscope {
namespace {

[[noreturn]] void refuse(const std::filesystem::path& folder, const std::string& reason) {
    throw ConfigError(
        fmt::format("cannot write the disk cache in {}: {}; set tiers.disk_dir, or tiers.disk = 0",
                    folder.string(), reason));
}

}  // namespace

DiskSlots::DiskSlots(const std::filesystem::path& file, Open how)
    : descriptor_(::open(file.c_str(),
                         O_RDWR | O_CLOEXEC | O_NOFOLLOW | (how == Open::New ? O_CREAT | O_EXCL : 0), 0600)) {
    // It holds samples, whoever made it.
    if (is_open() && how == Open::Existing) fchmod(descriptor_, 0600);
}

DiskSlots::~DiskSlots() {
    if (is_open()) close(descriptor_);
}

std::int64_t DiskSlots::size() const noexcept {
    struct stat status {};
    return fstat(descriptor_, &status) == 0 ? status.st_size : 0;
}

bool DiskSlots::write(std::int64_t offset, std::span<const std::byte> from) const noexcept {
    return write_all_at(descriptor_, offset, from);
}

bool DiskSlots::read(std::int64_t offset, std::span<std::byte> to) const noexcept {
    errno = EIO;  // what an early end of file reports
    return read_all_at(descriptor_, offset, to) == std::ssize(to);
}

bool DiskSlots::lock_shared() const noexcept {
    return flock(descriptor_, LOCK_SH | LOCK_NB) == 0;
}

bool DiskSlots::lock_alone() const noexcept {
    return flock(descriptor_, LOCK_EX | LOCK_NB) == 0;
}

bool DiskSlots::await_lock() const noexcept {
    return flock(descriptor_, LOCK_EX) == 0;
}

StageFolder::StageFolder(std::filesystem::path path) : path_(std::move(path)) {
    std::error_code problem;
    create_directories(path_, problem);
    if (problem) refuse(path_, problem.message());
    unnamed_file();
}

DiskSlots StageFolder::unnamed_file() const {
    const int descriptor = open_unnamed_file(path_);
    if (descriptor < 0) refuse(path_, system_reason());
    return DiskSlots(descriptor);
}

std::unique_ptr<DiskSlots> StageFolder::lock() const {
    auto folder = std::make_unique<DiskSlots>(::open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    folder->await_lock();
    return folder;
}

void StageFolder::complain(std::vector<std::string>& warnings) const {
    if (has_complained_.exchange(true)) return;
    const std::string reason = system_reason();
    warnings.push_back(
        fmt::format("the disk cache in {} failed ({}); what it cannot hold is read from the source",
                    path_.string(), reason));
}

}  // namespace feedscope
