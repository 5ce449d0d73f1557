#include "feedscope/tier/disk_stage.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "feedscope/base/error.h"
#include "feedscope/base/files.h"

namespace feedscope {
namespace {

template <class Call, class Byte>
bool move_all(Call call, int file, std::int64_t offset, Byte* bytes, std::int64_t count) noexcept {
    for (std::int64_t done = 0; done < count;) {
        errno = EIO;  // what an early end of file reports
        const ssize_t moved = call(file, bytes + done, count - done, offset + done);
        if (moved <= 0 && errno != EINTR) return false;
        if (moved > 0) done += moved;
    }
    return true;
}

}  // namespace

DiskStage::DiskStage(std::filesystem::path folder) : folder_(std::move(folder)) {
    std::error_code problem;
    create_directories(folder_, problem);
    std::string name = folder_ / "stage-XXXXXX";
    if (!problem) file_ = mkostemp(name.data(), O_CLOEXEC);
    if (file_ < 0) {
        throw ConfigError(
            fmt::format("cannot write the disk stage in {}: {}; set tiers.disk_dir, or tiers.disk = 0",
                        folder_.string(), problem ? problem.message() : system_reason()));
    }
    unlink(name.c_str());
}

DiskStage::~DiskStage() {
    close(file_);
}

std::int64_t DiskStage::free_bytes() const {
    return static_cast<std::int64_t>(space(folder_).available);
}

bool DiskStage::write(std::int64_t offset, const std::byte* from, std::int64_t bytes) const noexcept {
    return move_all(pwrite, file_, offset, from, bytes);
}

bool DiskStage::read(std::int64_t offset, std::byte* to, std::int64_t bytes) const noexcept {
    return move_all(pread, file_, offset, to, bytes);
}

}  // namespace feedscope
