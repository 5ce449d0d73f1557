#pragma once
#include <cstddef>
#include <cstdint>
#include <memory>

namespace feedscope {

using Memory = std::shared_ptr<std::byte>;

// Uninitialised, aligned to a cache line, and in huge pages where large. Throws std::bad_alloc.
Memory allocate_host(std::int64_t bytes);

// Hands out host memory and takes it back when the last reference drops, which may be after the pool is
// gone. Reuse spares a batch its page faults. Any thread may call it.
class HostPool {
public:
    HostPool();

    Memory allocate(std::int64_t bytes);
    // Frees what has come back.
    void trim();

private:
    struct Spares;
    std::shared_ptr<Spares> spares_;
};

}  // namespace feedscope
