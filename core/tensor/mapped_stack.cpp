#include "feedscope/tensor/mapped_stack.h"

#include <ATen/ops/from_blob.h>
#include <c10/util/accumulate.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <utility>

#include "feedscope/base/error.h"
#include "feedscope/base/files.h"
#include "feedscope/base/units.h"

namespace feedscope {

struct MappedStack::Mapping {
    explicit Mapping(std::string file) : name(std::move(file)) {}
    Mapping(const Mapping&) = delete;
    Mapping& operator=(const Mapping&) = delete;
    ~Mapping() {
        unmap();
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

    void map(std::int64_t size) {
        if (size == 0) return;
        reserve(size);
        void* const address = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
        check(address != MAP_FAILED);
        start = static_cast<char*>(address);
        bytes = size;
    }

    void unmap() noexcept {
        if (start != nullptr) ::munmap(std::exchange(start, nullptr), bytes);
    }

    void close() { check(::close(std::exchange(descriptor, -1)) == 0); }

    std::string name;  // for messages
    int descriptor = -1;
    char* start = nullptr;
    std::int64_t bytes = 0;
};

MappedStack MappedStack::in_file(const std::filesystem::path& file, std::int64_t header_bytes,
                                 std::int64_t capacity) {
    auto mapping = std::make_shared<Mapping>(file.string());
    mapping->descriptor = ::open(file.c_str(), O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    mapping->check(mapping->descriptor >= 0);
    return {std::move(mapping), header_bytes, capacity};
}

MappedStack MappedStack::in_folder(const std::filesystem::path& folder, std::int64_t capacity) {
    make_folder(folder);
    auto mapping = std::make_shared<Mapping>("a mapped stack in " + folder.string());
    std::string file = folder / ".stack-XXXXXX";
    mapping->descriptor = ::mkostemp(file.data(), O_CLOEXEC);
    mapping->check(mapping->descriptor >= 0 && ::unlink(file.c_str()) == 0);
    return {std::move(mapping), 0, capacity};
}

MappedStack::MappedStack(std::shared_ptr<Mapping> mapping, std::int64_t header_bytes, std::int64_t capacity)
    : mapping_(std::move(mapping)), header_bytes_(header_bytes), end_(header_bytes) {
    mapping_->map(header_bytes + capacity);
}

void MappedStack::append(const at::Tensor& tensor) {
    const auto bytes = static_cast<std::int64_t>(tensor.nbytes());
    if (bytes > mapping_->bytes - end_) {
        throw LayoutError(fmt::format("{} has room for {} more bytes, and the tensor has {}", mapping_->name,
                                      mapping_->bytes - end_, bytes));
    }
    if (bytes == 0) return;
    at::from_blob(mapping_->start + end_, tensor.sizes(), tensor.scalar_type()).copy_(tensor.detach());
    end_ += bytes;

    // The system keeps what a shared mapping has written, and stores it when it needs the memory.
    const std::int64_t whole_windows = end_ - end_ % kWindowBytes;
    if (whole_windows > released_) {
        ::madvise(mapping_->start + released_, whole_windows - released_, MADV_DONTNEED);
        released_ = whole_windows;
    }
}

void MappedStack::finish(std::string_view header) && {
    if (std::ssize(header) != header_bytes_) {
        throw LayoutError(fmt::format("{} has room for a header of {} bytes, and this one has {}",
                                      mapping_->name, header_bytes_, header.size()));
    }
    const std::shared_ptr<Mapping> mapping = std::move(mapping_);
    std::copy(header.begin(), header.end(), mapping->start);
    mapping->unmap();
    mapping->check(::ftruncate(mapping->descriptor, end_) == 0);
    mapping->close();
}

at::Tensor MappedStack::into_tensor(at::IntArrayRef sizes, at::ScalarType dtype) && {
    const auto bytes = c10::multiply_integers(sizes) * static_cast<std::int64_t>(c10::elementSize(dtype));
    if (bytes != end_ - header_bytes_) {
        throw LayoutError(fmt::format("{} holds {} bytes, and a tensor of {} needs {}", mapping_->name,
                                      end_ - header_bytes_, fmt::join(sizes, "×"), bytes));
    }
    // The mapping needs no descriptor, so results that are kept do not use those up.
    mapping_->close();
    void* const elements = mapping_->start + header_bytes_;
    return at::from_blob(
        elements, sizes, [owner = std::move(mapping_)](void*) {}, at::TensorOptions(dtype));
}

}  // namespace feedscope
