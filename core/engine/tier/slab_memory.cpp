#include "feedscope/tier/slab_memory.h"

#include <algorithm>

namespace feedscope {

std::byte* SlabMemory::address(std::span<const Slab> slabs, std::int64_t offset) {
    while (memory_.size() < slabs.size()) {
        const std::int64_t bytes = slabs[memory_.size()].bytes;
        memory_.push_back(allocate_(bytes));
        bytes_ += bytes;
    }
    // Slabs nearly always have one size, and a search would be mispredicted at each step.
    auto slab = slabs.begin() + std::min(offset / Planner::kSlabBytes, std::ssize(slabs) - 1);
    if (offset < slab->offset || offset >= slab->offset + slab->bytes) {
        slab = std::partition_point(slabs.begin(), slabs.end(),
                                    [&](const Slab& each) { return each.offset <= offset; }) -
               1;
    }
    return memory_[slab - slabs.begin()].get() + (offset - slab->offset);
}

bool SlabMemory::keep_only(std::span<const Slab> slabs) {
    if (memory_.size() <= slabs.size()) return false;
    memory_.resize(slabs.size());
    bytes_ = slabs.empty() ? 0 : slabs.back().offset + slabs.back().bytes;
    return true;
}

}  // namespace feedscope
