#pragma once
#include <filesystem>
#include <memory>
#include <span>

#include "feedscope/session/file_system.h"

namespace feedscope {

// Whether a file on a network file system was written or touched so lately that its writer may be alive.
// It allows a minute, which is how long a client may cache what it knows of a file.
bool was_touched_lately(const std::filesystem::path& file);

// A local, unchanging copy of a session that a Publisher keeps replacing. Read in place, such a file can go
// stale in the middle of a query, or show the pages of two copies.
class FetchedCopy {
public:
    // Null unless the session is being published. A copy is fetched once and shared, by any thread.
    // Throws SessionError.
    static std::shared_ptr<const FetchedCopy> of(const std::filesystem::path& session);

    FetchedCopy(const Descriptor& local, std::size_t size);
    ~FetchedCopy();
    FetchedCopy(const FetchedCopy&) = delete;
    FetchedCopy& operator=(const FetchedCopy&) = delete;

    // Mapped for reading only.
    std::span<unsigned char> bytes() const noexcept { return bytes_; }

private:
    std::span<unsigned char> bytes_;
};

}  // namespace feedscope
