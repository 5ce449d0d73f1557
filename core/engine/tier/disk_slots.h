#pragma once
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace feedscope {

// An open file of a disk cache. Any thread may read and write ranges that do not overlap.
// A call that fails, as all do on a file that did not open, returns false with errno set.
class DiskSlots {
public:
    enum class Open { Existing, New };

    DiskSlots(const std::filesystem::path& file, Open how);
    // Takes the descriptor over.
    explicit DiskSlots(int descriptor) noexcept : descriptor_(descriptor) {}
    ~DiskSlots();
    DiskSlots(const DiskSlots&) = delete;
    DiskSlots& operator=(const DiskSlots&) = delete;

    bool is_open() const noexcept { return descriptor_ >= 0; }
    std::int64_t size() const noexcept;

    bool write(std::int64_t offset, std::span<const std::byte> from) const noexcept;
    bool read(std::int64_t offset, std::span<std::byte> to) const noexcept;

    // Advisory locks that never wait, and last until the file is closed or its process dies.
    bool lock_shared() const noexcept;
    bool lock_alone() const noexcept;
    // This one waits.
    bool await_lock() const noexcept;

private:
    int descriptor_;
};

// The folder of a disk cache.
class StageFolder {
public:
    // Makes it. Throws ConfigError if it cannot write there.
    explicit StageFolder(std::filesystem::path path);

    const std::filesystem::path& path() const noexcept { return path_; }

    // A file without a name, which is gone when the process ends, however it ends. Throws as above.
    DiskSlots unnamed_file() const;

    // Keeps other runs from claiming or removing segments until the result is destroyed.
    std::unique_ptr<DiskSlots> lock() const;

    // After a call that failed: adds a warning of errno, unless one was given before. Any thread may call it.
    void complain(std::vector<std::string>& warnings) const;

private:
    std::filesystem::path path_;
    mutable std::atomic<bool> has_complained_ = false;
};

// The bytes of a temporary disk cache, whose slots the planner places.
struct DiskStage {
    explicit DiskStage(std::filesystem::path path) : folder(std::move(path)), file(folder.unnamed_file()) {}

    StageFolder folder;
    DiskSlots file;
};

}  // namespace feedscope
