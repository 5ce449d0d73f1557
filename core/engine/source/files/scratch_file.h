#pragma once
#include <memory>

#include "feedscope/source/files/data_files.h"

namespace feedscope {

// Holds what had to be unpacked or downloaded to be read by position. It lies in the user's cache folder and
// has no name there, so it is gone when its last reader is, however the process ends. Failures are
// FileErrors.
class ScratchFile {
public:
    // `origin` is the data that it stands in for, and what messages call it.
    explicit ScratchFile(const std::string& origin);

    const std::shared_ptr<const OpenFile>& file() const noexcept { return file_; }
    std::int64_t size() const noexcept { return size_; }

    // Throws unless the disk can take this much more, and still not be full.
    void check_room(std::int64_t bytes);
    void append(std::span<const std::byte> bytes);

private:
    std::shared_ptr<const OpenFile> file_;
    std::int64_t size_ = 0;
    std::int64_t largest_size_ = 0;  // when the disk was last asked
};

}  // namespace feedscope
