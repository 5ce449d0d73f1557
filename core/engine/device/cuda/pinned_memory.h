#pragma once
#include <atomic>
#include <map>
#include <mutex>

#include "feedscope/device/cuda/card.h"

namespace feedscope {

// Page-locked host memory, within a budget. Any thread may call it. All of it is freed once this and its
// blocks are gone.
class PinnedMemory : public std::enable_shared_from_this<PinnedMemory> {
public:
    PinnedMemory(const Card& card, std::int64_t budget) : card_(card), budget_(budget) {}
    ~PinnedMemory();

    // Null if the budget, or the system, has no room.
    Memory allocate(std::int64_t bytes);

    // With the blocks that have come back.
    std::int64_t bytes() const noexcept { return bytes_; }

private:
    const Card& card_;
    std::mutex mutex_;
    std::int64_t budget_;
    std::multimap<std::int64_t, void*> spares_;  // by size
    std::atomic<std::int64_t> bytes_ = 0;
};

}  // namespace feedscope
