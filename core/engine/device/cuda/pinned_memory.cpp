#include "feedscope/device/cuda/pinned_memory.h"

#include <algorithm>
#include <bit>

#include "feedscope/base/units.h"

namespace feedscope {

PinnedMemory::~PinnedMemory() {
    if (card_.is_inherited()) return;
    const Card::Scope scope(card_);
    for (const auto& [size, address] : spares_) driver().cuMemFreeHost(address);
}

Memory PinnedMemory::allocate(std::int64_t bytes) {
    // Few sizes, so that blocks suit later requests: freeing one would stall the card.
    auto size = static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(std::max(bytes, 64 * kKiB)));
    const std::lock_guard lock(mutex_);
    const bool may_grow = bytes_ + size <= budget_;
    void* address = nullptr;
    if (const auto spare = spares_.lower_bound(size);
        spare != spares_.end() && (spare->first <= 2 * size || !may_grow)) {
        std::tie(size, address) = *spare;
        spares_.erase(spare);
    } else {
        if (!may_grow) return nullptr;
        const Card::Scope scope(card_);
        const CUresult result = driver().cuMemHostAlloc(&address, size, 0);
        if (result == CUDA_ERROR_OUT_OF_MEMORY) {
            budget_ = bytes_;
            return nullptr;
        }
        check(result, "pin memory");
        bytes_ += size;
    }
    return {static_cast<std::byte*>(address), [self = shared_from_this(), size](std::byte* block) {
                if (self->card_.is_inherited()) return;
                const std::lock_guard lock(self->mutex_);
                self->spares_.emplace(size, block);
            }};
}

}  // namespace feedscope
