#pragma once
#include <cstdint>
#include <string>

namespace feedscope {

// Identifies the process that writes a session, so that a reader can tell a live run from a dead one.
// A lock on the file would not do: closing any descriptor of a database drops SQLite's own locks.
struct WriterProcess {
    std::string system;  // the boot and the namespace in which the pid has meaning
    std::int64_t pid = 0;
    std::int64_t started = 0;  // in clock ticks, since pids are reused

    static WriterProcess current();

    // On another system, only the age of its last write can tell.
    bool is_alive(double seconds_since_last_write) const;
};

}  // namespace feedscope
