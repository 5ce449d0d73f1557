#pragma once
#include <cstdint>
#include <limits>
#include <map>
#include <utility>
#include <vector>

namespace feedscope {

// Slots whose ranks can change: the top, with the highest, is the one to evict. Of equals it is always the
// same one, whatever was looked at before.
//
// Ranks are times, so this is a calendar. A slot is appended to the page for its rank, and a page is sorted
// only when it comes to the top. A slot that moves leaves a stale line behind. So, unlike a heap, it touches
// little memory at random, and can name its next tops in time to fetch them.
class EvictionQueue {
public:
    // Any other rank is at most half of this.
    static constexpr std::uint64_t kHighestRank = std::numeric_limits<std::uint64_t>::max();

    struct Entry {
        std::uint64_t rank = 0;
        std::uint32_t slot = 0;
    };
    // Each slot's date in its calendar. Queues share one table, since a slot is in only one.
    using Dates = std::vector<std::uint64_t>;

    // `spread` is about how far ranks lie apart. It affects only the speed.
    explicit EvictionQueue(std::uint64_t spread);
    EvictionQueue(EvictionQueue&&) = default;

    bool empty() const noexcept { return pages_.empty(); }
    Entry top(const Dates& dates);
    // Appends up to `count` slots that are likely to be the next tops.
    void foresee_tops(std::size_t count, std::vector<std::uint32_t>& slots);
    // Starts to fetch the memory that a slot of this rank will be written to.
    void foresee_rank(std::uint64_t rank) const noexcept;

    void push(Entry entry, Dates& dates);
    void update(Entry entry, Dates& dates);
    // sweep() must follow before another queue takes the slot.
    void erase(std::uint32_t slot, Dates& dates);
    // Drops the stale lines.
    void sweep(const Dates& dates);

private:
    // The date within its page, above the slot.
    using Line = std::uint64_t;
    struct Page {
        std::vector<Line> lines;
        std::uint32_t slots = 0;  // above 0
        bool is_sorted = false;

        void sort();
    };

    // Adds it if there is none.
    Page& page_at(std::uint64_t number);
    bool is_stale(std::uint64_t number, Line line, const Dates& dates) const noexcept;

    int page_bits_;
    std::map<std::uint64_t, Page> pages_;
    // Some of them, by their numbers' last bits. Its size is a power of two.
    std::vector<std::pair<std::uint64_t, Page*>> at_hand_{{0, nullptr}};
    std::size_t slots_ = 0;
    std::size_t lines_ = 0;
};

}  // namespace feedscope
