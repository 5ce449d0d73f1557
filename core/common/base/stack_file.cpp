#include "feedscope/base/stack_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

#include "feedscope/base/descriptors.h"
#include "feedscope/base/error.h"
#include "feedscope/base/files.h"
#include "feedscope/base/units.h"

namespace feedscope {

struct StackFile::Mapping {
    explicit Mapping(std::string file) : name(std::move(file)) {}
    Mapping(const Mapping&) = delete;
    Mapping& operator=(const Mapping&) = delete;
    ~Mapping() {
        if (start != nullptr) ::munmap(start, bytes);
        if (descriptor >= 0) ::close(descriptor);
    }

    void check(bool succeeded) const {
        if (!succeeded) throw FileError(fmt::format("cannot write {}: {}", name, system_reason()));
    }

    void reserve(std::int64_t size) const {
        // Asked first, since a reservation that fails may fill the disk on its way.
        struct statvfs disk {};
        if (::fstatvfs(descriptor, &disk) == 0 && disk.f_blocks > 0) {
            const auto room = static_cast<std::int64_t>(disk.f_bavail * disk.f_frsize);
            if (size > room) {
                throw FileError(fmt::format("cannot write {}: it needs {}, and the disk has {} free", name,
                                            format_bytes(size), format_bytes(room)));
            }
        }
        do {
            errno = ::posix_fallocate(descriptor, 0, size);
        } while (errno == EINTR);
        check(errno == 0);
    }

    void write(std::int64_t offset, std::string_view data) const {
        struct stat status {};
        if (::fstat(descriptor, &status) == 0 && status.st_size < bytes)
            throw FileError(fmt::format("cannot write {}: another program has cut it short", name));
        check(write_all_at(descriptor, offset, std::as_bytes(std::span(data))));
    }

    void map() {
        if (bytes == 0) return;
        void* const address = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
        check(address != MAP_FAILED);
        start = static_cast<char*>(address);
    }

    void close() { check(::close(std::exchange(descriptor, -1)) == 0); }

    std::string name;  // for messages
    int descriptor = -1;
    char* start = nullptr;
    std::int64_t bytes = 0;
};

StackFile StackFile::in_file(const std::filesystem::path& file, std::int64_t header_bytes,
                             std::int64_t capacity) {
    auto mapping = std::make_shared<Mapping>(file.string());
    mapping->descriptor = ::open(file.c_str(), O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    mapping->check(mapping->descriptor >= 0);
    return {std::move(mapping), header_bytes, capacity};
}

StackFile StackFile::in_folder(const std::filesystem::path& folder, std::int64_t capacity) {
    make_folder(folder);
    auto mapping = std::make_shared<Mapping>("a mapped stack in " + folder.string());
    mapping->descriptor = open_unnamed_file(folder);
    mapping->check(mapping->descriptor >= 0);
    return {std::move(mapping), 0, capacity};
}

StackFile::StackFile(std::shared_ptr<Mapping> mapping, std::int64_t header_bytes, std::int64_t capacity)
    : mapping_(std::move(mapping)), header_bytes_(header_bytes), end_(header_bytes) {
    mapping_->bytes = header_bytes + capacity;
    if (mapping_->bytes > 0) mapping_->reserve(mapping_->bytes);
}

void StackFile::append(std::span<const std::byte> elements) {
    const std::int64_t bytes = std::ssize(elements);
    if (bytes > mapping_->bytes - end_) {
        throw LayoutError(fmt::format("{} has room for {} more bytes, and the array has {}", mapping_->name,
                                      mapping_->bytes - end_, bytes));
    }
    if (bytes == 0) return;
    mapping_->write(end_, {reinterpret_cast<const char*>(elements.data()), elements.size()});
    end_ += bytes;
}

void StackFile::finish(std::string_view header) && {
    if (std::ssize(header) != header_bytes_) {
        throw LayoutError(fmt::format("{} has room for a header of {} bytes, and this one has {}",
                                      mapping_->name, header_bytes_, header.size()));
    }
    const std::shared_ptr<Mapping> mapping = std::move(mapping_);
    mapping->write(0, header);
    mapping->check(::ftruncate(mapping->descriptor, end_) == 0);
    mapping->close();
}

std::shared_ptr<std::byte> StackFile::map() && {
    mapping_->map();
    // The mapping needs no descriptor, so results that are kept do not use those up.
    mapping_->close();
    return {mapping_, reinterpret_cast<std::byte*>(mapping_->start + header_bytes_)};
}

}  // namespace feedscope
