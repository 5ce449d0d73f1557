#include "feedscope/device/host_memory.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <mutex>
#include <new>
#include <vector>

#include "feedscope/base/huge_pages.h"

namespace feedscope {
namespace {

constexpr std::int64_t kCacheLine = 64;

// Small buffers come in deep queues, which fill and empty in bursts. Freeing those would fragment the heap.
std::size_t most_spares(int power) noexcept {
    constexpr std::size_t kSpareBytes = std::size_t{128} << 20;
    return std::clamp<std::size_t>(kSpareBytes >> power, 16, 128);
}

}  // namespace

Memory allocate_host(std::int64_t bytes) {
    const bool is_large = bytes >= static_cast<std::int64_t>(kHugePage);
    void* memory = nullptr;
    if (posix_memalign(&memory, is_large ? kHugePage : kCacheLine, std::max(bytes, kCacheLine)) != 0)
        throw std::bad_alloc();
    prefer_huge_pages(memory, bytes);
    return {static_cast<std::byte*>(memory), [](std::byte* owned) { std::free(owned); }};
}

// Sizes are rounded up to powers of two; pages that are never touched cost nothing.
struct HostPool::Spares {
    const pid_t process = getpid();
    std::mutex mutex;
    std::array<std::vector<Memory>, 64> by_power;
};

HostPool::HostPool() : spares_(std::make_shared<Spares>()) {}

void HostPool::trim() {
    const std::lock_guard lock(spares_->mutex);
    for (std::vector<Memory>& spares : spares_->by_power) spares.clear();
}

Memory HostPool::allocate(std::int64_t bytes) {
    const auto power =
        static_cast<int>(std::bit_width(static_cast<std::uint64_t>(std::max(bytes, kCacheLine) - 1)));
    Memory memory;
    {
        const std::lock_guard lock(spares_->mutex);
        std::vector<Memory>& spares = spares_->by_power[power];
        spares.reserve(most_spares(power));
        if (!spares.empty()) {
            memory = std::move(spares.back());
            spares.pop_back();
        }
    }
    if (!memory) memory = allocate_host(std::int64_t{1} << power);

    std::byte* const address = memory.get();
    return {address, [memory = std::move(memory), power, pool = std::weak_ptr(spares_)](std::byte*) mutable {
                const std::shared_ptr<Spares> spares = pool.lock();
                // In a forked child, a thread that is gone may have the lock.
                if (!spares || spares->process != getpid()) return;
                const std::lock_guard lock(spares->mutex);
                if (spares->by_power[power].size() < most_spares(power))
                    spares->by_power[power].push_back(std::move(memory));
            }};
}

}  // namespace feedscope
