#pragma once
#include <cstddef>
#include <cstdint>
#include <filesystem>

namespace feedscope {

// The bytes of the disk stage: one file without a name, so it is gone when the process ends, however it
// ends, and two runs can share a folder. Any thread may read and write ranges that do not overlap.
class DiskStage {
public:
    // Throws ConfigError if it cannot write there.
    explicit DiskStage(std::filesystem::path folder);
    ~DiskStage();
    DiskStage(const DiskStage&) = delete;
    DiskStage& operator=(const DiskStage&) = delete;

    const std::filesystem::path& folder() const noexcept { return folder_; }
    std::int64_t free_bytes() const;

    // False on failure, with errno set.
    bool write(std::int64_t offset, const std::byte* from, std::int64_t bytes) const noexcept;
    bool read(std::int64_t offset, std::byte* to, std::int64_t bytes) const noexcept;

private:
    std::filesystem::path folder_;
    int file_ = -1;
};

}  // namespace feedscope
