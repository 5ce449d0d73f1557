#include "feedscope/residency/eviction_queue.h"

#include <algorithm>
#include <bit>

namespace feedscope {
namespace {

// The highest rank may be that of most slots, so they get a date each, to spread them over pages.
constexpr std::uint64_t kNoDate = EvictionQueue::kHighestRank / 2 + 1;

constexpr std::uint64_t date_of(EvictionQueue::Entry entry) {
    return entry.rank == EvictionQueue::kHighestRank ? entry.rank - entry.slot : entry.rank;
}

constexpr std::uint32_t slot_in(std::uint64_t line) {
    return static_cast<std::uint32_t>(line);
}

}  // namespace

// With pages of four times the root, their ends stay in the processor's cache, and an insertion into a sorted
// one is as rare as it is dear.
EvictionQueue::EvictionQueue(std::uint64_t spread)
    : page_bits_(std::min(static_cast<int>(std::bit_width(spread)) / 2 + 2, 20)) {}

void EvictionQueue::Page::sort() {
    if (!is_sorted) std::ranges::sort(lines);
    is_sorted = true;
}

inline EvictionQueue::Page& EvictionQueue::page_at(std::uint64_t number) {
    if (const auto [known, page] = at_hand_[number & (at_hand_.size() - 1)];
        known == number && page != nullptr)
        return *page;
    if (at_hand_.size() < 2 * pages_.size()) at_hand_.assign(2 * at_hand_.size(), {});
    return *(at_hand_[number & (at_hand_.size() - 1)] = {number, &pages_[number]}).second;
}

inline bool EvictionQueue::is_stale(std::uint64_t number, Line line, const Dates& dates) const noexcept {
    return dates[slot_in(line)] != (number << page_bits_ | line >> 32);
}

EvictionQueue::Entry EvictionQueue::top(const Dates& dates) {
    auto& [number, page] = *pages_.rbegin();
    page.sort();
    for (; is_stale(number, page.lines.back(), dates); --lines_) page.lines.pop_back();
    const std::uint32_t slot = slot_in(page.lines.back());
    return {dates[slot] > kNoDate ? kHighestRank : dates[slot], slot};
}

void EvictionQueue::foresee_tops(std::size_t count, std::vector<std::uint32_t>& slots) {
    for (auto at = pages_.rbegin(); at != pages_.rend() && count > 0; ++at) {
        Page& page = at->second;
        page.sort();
        for (auto line = page.lines.rbegin(); line != page.lines.rend() && count > 0; ++line, --count)
            slots.push_back(slot_in(*line));
    }
}

void EvictionQueue::foresee_rank(std::uint64_t rank) const noexcept {
    if (const Page* page = at_hand_[rank >> page_bits_ & (at_hand_.size() - 1)].second)
        __builtin_prefetch(page->lines.data() + page->lines.size(), 1);
}

void EvictionQueue::push(Entry entry, Dates& dates) {
    if (dates.size() <= entry.slot) dates.resize(entry.slot + std::size_t{1});
    const std::uint64_t date = dates[entry.slot] = date_of(entry);
    const std::uint64_t number = date >> page_bits_;
    Page& page = page_at(number);
    const Line line = (date - (number << page_bits_)) << 32 | entry.slot;
    if (page.is_sorted) {
        page.lines.insert(std::ranges::upper_bound(page.lines, line), line);
    } else {
        page.lines.push_back(line);
    }
    ++page.slots;
    ++slots_;
    if (++lines_ > 2 * slots_ + (std::size_t{2} << page_bits_)) sweep(dates);
}

void EvictionQueue::update(Entry entry, Dates& dates) {
    if (dates[entry.slot] == date_of(entry)) return;
    erase(entry.slot, dates);
    push(entry, dates);
}

void EvictionQueue::erase(std::uint32_t slot, Dates& dates) {
    const std::uint64_t number = dates[slot] >> page_bits_;
    Page& page = page_at(number);
    dates[slot] = kNoDate;
    --slots_;
    if (--page.slots > 0) return;
    lines_ -= page.lines.size();
    pages_.erase(number);
    at_hand_[number & (at_hand_.size() - 1)].second = nullptr;
}

void EvictionQueue::sweep(const Dates& dates) {
    for (auto& [number, page] : pages_) {
        std::erase_if(page.lines, [&, at = number](Line line) { return is_stale(at, line, dates); });
        // A slot that came back to a date has several lines.
        if (page.lines.size() > page.slots) {
            page.sort();
            page.lines.erase(std::ranges::unique(page.lines).begin(), page.lines.end());
        }
        page.lines.shrink_to_fit();
    }
    lines_ = slots_;
}

}  // namespace feedscope
