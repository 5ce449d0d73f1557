#include "feedscope/tier/slab_memory.h"

#include <algorithm>

namespace feedscope {

std::byte* SlabMemory::address(std::span<const Slab> slabs, std::int64_t offset) {
    while (memory_.size() < slabs.size()) memory_.push_back(allocate_(slabs[memory_.size()].bytes));
    const auto slab = std::partition_point(slabs.begin(), slabs.end(),
                                           [&](const Slab& each) { return each.offset <= offset; }) -
                      1;
    return memory_[slab - slabs.begin()].get() + (offset - slab->offset);
}

}  // namespace feedscope
