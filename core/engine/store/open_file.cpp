#include "feedscope/store/open_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "feedscope/base/bytes.h"
#include "feedscope/base/descriptors.h"
#include "feedscope/base/files.h"
#include "feedscope/base/url.h"
#include "feedscope/store/opening.h"

namespace feedscope {

struct OpenFile::Copy {
    std::shared_ptr<const OpenFile> holder;
    ByteRange range;
    std::string version;
};

// Not blocking keeps a named pipe from hanging the run. A file on which another program, such as a file
// server, holds a lease is worth the wait.
OpenFile::OpenFile(std::string file) : name_(std::move(file)) {
    if (is_url(name_)) {
        remote_ = std::make_shared<RemoteObject>(Opening().store(), name_);
        name_ = shown_name(name_);
        return;
    }
    descriptor_ = ::open(name_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor_ < 0 && errno == EWOULDBLOCK) descriptor_ = ::open(name_.c_str(), O_RDONLY | O_CLOEXEC);
    if (descriptor_ < 0) throw DataError(name_, "cannot open it: " + system_reason());
}

OpenFile::OpenFile(std::shared_ptr<const RemoteObject> object)
    : name_(shown_name(object->url())), remote_(std::move(object)) {}

OpenFile::OpenFile(const OpenFile& original, std::shared_ptr<const OpenFile> holder, ByteRange range)
    : name_(original.name_),
      copy_(std::make_shared<Copy>(Copy{std::move(holder), range, original.version()})) {}

OpenFile::OpenFile(OpenFile&& other) noexcept
    : name_(std::move(other.name_)),
      descriptor_(std::exchange(other.descriptor_, -1)),
      remote_(std::move(other.remote_)),
      copy_(std::move(other.copy_)) {}

OpenFile::~OpenFile() {
    if (descriptor_ >= 0) ::close(descriptor_);
}

std::int64_t OpenFile::size() const {
    if (copy_) return copy_->range.bytes;
    if (remote_) return remote_->store().facts_of(remote_->url()).size;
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

std::string OpenFile::version() const {
    if (copy_) return copy_->version;
    if (!remote_) return file_version(name_);
    const RemoteStore::Facts facts = remote_->store().facts_of(remote_->url());
    // What has no version must never be taken for what an earlier run kept.
    static const double this_run = unix_time();
    return facts.version != 0 ? fmt::format("{} {:x}", facts.size, facts.version)
                              : fmt::format("{} at {}", facts.size, this_run);
}

std::int64_t OpenFile::read_at(std::int64_t offset, std::span<std::byte> out) const {
    if (descriptor_ >= 0) {
        const std::int64_t got = read_all_at(descriptor_, offset, out);
        if (got < 0) throw DataError(name_, "cannot read it: " + system_reason());
        return got;
    }
    out = out.first(std::clamp<std::int64_t>(size() - offset, 0, std::ssize(out)));
    if (copy_) return copy_->holder->read_at(copy_->range.offset + offset, out);
    const std::shared_ptr<const Transfer> transfer =
        remote_->start({offset, std::ssize(out)}, RemoteStore::Use::Look);
    const std::span<const std::byte> got = remote_->await(*transfer);
    return copy_bytes(got.first(std::min(got.size(), out.size())), out.data()) - out.data();
}

std::span<const std::byte> OpenFile::read(ByteRange range, std::vector<std::byte>& memory) const {
    if (remote_ && range.bytes == ByteRange::kWhole) {
        const std::shared_ptr<const Transfer> transfer = remote_->start(range, RemoteStore::Use::Look);
        const std::span<const std::byte> got = remote_->await(*transfer);
        if (memory.size() < got.size()) memory.resize(got.size());
        return {memory.data(), copy_bytes(got, memory.data())};
    }
    if (range.bytes == ByteRange::kWhole) range.bytes = size();
    check_readable(range.bytes);
    if (std::ssize(memory) < range.bytes) memory.resize(range.bytes);
    return std::span(memory).first(read_at(range.offset, std::span(memory).first(range.bytes)));
}

void OpenFile::check_readable(std::int64_t bytes) const {
    if (bytes <= kLargestRead) return;
    throw DataError(name_,
                    "expected at most " + format_bytes(kLargestRead) + ", found " + format_bytes(bytes));
}

void OpenFile::expect(ByteRange range) const noexcept {
    if (copy_) copy_->holder->expect({copy_->range.offset + range.offset, range.bytes});
    if (descriptor_ >= 0 && range.bytes > 0)
        ::posix_fadvise(descriptor_, range.offset, range.bytes, POSIX_FADV_WILLNEED);
}

std::string file_version(const std::string& file) {
    if (is_url(file)) return OpenFile(file).version();
    struct stat status {};
    if (::stat(file.c_str(), &status) != 0) throw DataError(file, "cannot open it: " + system_reason());
    return fmt::format("{} {} {}.{} {}.{}", status.st_ino, status.st_size, status.st_mtim.tv_sec,
                       status.st_mtim.tv_nsec, status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

}  // namespace feedscope
