#pragma once
#include <cstdint>
#include <vector>

namespace feedscope {

// A max-heap of slots whose ranks can change: the top is the one to evict.
class EvictionQueue {
public:
    struct [[gnu::packed]] Entry {
        std::uint64_t rank = 0;
        std::uint32_t slot = 0;
    };
    // Where each slot is within its queue. Queues share one table, since a slot is in only one.
    using Places = std::vector<std::uint32_t>;

    bool empty() const noexcept { return heap_.empty(); }
    const Entry& top() const { return heap_.front(); }

    void reserve(std::size_t slots);
    // Starts to fetch what an update at this place will compare with first.
    void foresee(std::size_t place) const noexcept;
    void push(Entry entry, Places& places);
    void update(Entry entry, Places& places);
    void replace_top(Entry entry, Places& places) { settle(entry, 0, places); }
    void erase(std::uint32_t slot, Places& places);

private:
    void settle(Entry entry, std::size_t hole, Places& places);

    std::vector<Entry> heap_;
};

}  // namespace feedscope
