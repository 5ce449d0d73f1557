#include "feedscope/residency/eviction_queue.h"

#include "feedscope/base/huge_pages.h"

namespace feedscope {

void EvictionQueue::reserve(std::size_t slots) {
    reserve_in_huge_pages(heap_, slots);
}

void EvictionQueue::foresee(std::size_t place) const noexcept {
    constexpr int kLevels = 4;
    for (int level = 0; level < kLevels; ++level) __builtin_prefetch(&heap_[place >> level]);
}

void EvictionQueue::push(Entry entry, Places& places) {
    if (places.size() <= entry.slot) places.resize(entry.slot + std::size_t{1});
    places[entry.slot] = static_cast<std::uint32_t>(heap_.size());
    heap_.push_back(entry);
    update(entry, places);
}

void EvictionQueue::erase(std::uint32_t slot, Places& places) {
    const Entry last = heap_.back();
    heap_.pop_back();
    if (last.slot == slot) return;
    places[last.slot] = places[slot];
    update(last, places);
}

void EvictionQueue::update(Entry entry, Places& places) {
    settle(entry, places[entry.slot], places);
}

void EvictionQueue::settle(Entry entry, std::size_t hole, Places& places) {
    const auto fill_hole = [&](const Entry& with) {
        heap_[hole] = with;
        places[with.slot] = static_cast<std::uint32_t>(hole);
    };
    while (hole > 0 && heap_[(hole - 1) / 2].rank < entry.rank) {
        fill_hole(heap_[(hole - 1) / 2]);
        hole = (hole - 1) / 2;
    }
    for (std::size_t child = 2 * hole + 1; child < heap_.size(); child = 2 * hole + 1) {
        // The eight places that it may be in three levels down.
        if (const std::size_t far = 8 * hole + 7; far + 7 < heap_.size()) {
            __builtin_prefetch(&heap_[far]);
            __builtin_prefetch(&heap_[far + 4]);
            __builtin_prefetch(&heap_[far + 7]);
        }
        if (child + 1 < heap_.size()) child += heap_[child + 1].rank > heap_[child].rank ? 1 : 0;
        if (heap_[child].rank <= entry.rank) break;
        fill_hole(heap_[child]);
        hole = child;
    }
    fill_hole(entry);
}

}  // namespace feedscope
