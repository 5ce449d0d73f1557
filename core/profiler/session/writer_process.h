#pragma once
#include <cstdint>
#include <string>

namespace feedscope {

// The message of a running session's copy that is no longer kept up.
inline constexpr const char* kLastHeardOf = "still going when it was last heard from";

// Identifies the process that writes a session, so that a reader can tell a live run from a dead one.
// A lock on the file would not do: closing any descriptor of a database drops SQLite's own locks.
struct WriterProcess {
    std::string system;  // the boot and the namespace in which the pid has meaning
    std::int64_t pid = 0;
    std::int64_t started = 0;  // in clock ticks, since pids are reused

    static WriterProcess current();
    static WriterProcess of(std::int64_t pid);
    // This process, as one that copies a session from elsewhere. When it ends, the run may well go on.
    static WriterProcess follower();
    bool is_follower() const;

    // On another system, only the age of its last write can tell.
    bool is_alive(double seconds_since_last_write) const;
};

}  // namespace feedscope
