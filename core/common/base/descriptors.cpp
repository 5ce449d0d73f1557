#include "feedscope/base/descriptors.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

namespace feedscope {

std::int64_t read_all_at(int descriptor, std::int64_t offset, std::span<std::byte> to) noexcept {
    std::int64_t done = 0;
    while (done < std::ssize(to)) {
        const ssize_t count = pread(descriptor, &to[done], to.size() - done, offset + done);
        if (count == 0) break;
        if (count < 0 && errno != EINTR) return -1;
        if (count > 0) done += count;
    }
    return done;
}

bool write_all_at(int descriptor, std::int64_t offset, std::span<const std::byte> from) noexcept {
    for (std::int64_t done = 0; done < std::ssize(from);) {
        const ssize_t count = pwrite(descriptor, &from[done], from.size() - done, offset + done);
        if (count < 0 && errno != EINTR) return false;
        if (count > 0) done += count;
    }
    return true;
}

int open_unnamed_file(const std::filesystem::path& folder) {
    std::string name = folder / ".feedscope-XXXXXX";
    const int descriptor = mkostemp(name.data(), O_CLOEXEC);
    if (descriptor >= 0) unlink(name.c_str());
    return descriptor;
}

}  // namespace feedscope
