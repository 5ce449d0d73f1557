#pragma once
#include <atomic>
#include <cstdint>
#include <utility>

namespace feedscope {

// Makes workers use one slot of RAM or disk in the order that the planner intended: a reader waits for the
// fill before it, and a fill for the last reader of the sample that it replaces. Work is handed out in
// schedule order and waits only on earlier picks, so this cannot deadlock.
class SlotTurn {
public:
    using Ticket = std::uint32_t;

    // For the planning thread.
    Ticket issue() noexcept { return std::exchange(issued_, issued_ + kStep); }
    // Forgets every ticket. No worker may hold one.
    void reset() noexcept { state_ = issued_ | (state_ & kIntact); }

    bool is_up(Ticket ticket) const noexcept {
        return (state_.load(std::memory_order_acquire) & ~kIntact) == ticket;
    }
    // False if `cancelled` was set first.
    bool wait(Ticket ticket, const std::atomic<bool>& cancelled) const noexcept;

    // During a turn: whether the slot holds its sample. It does not after a fill that failed.
    bool intact() const noexcept { return (state_.load(std::memory_order_relaxed) & kIntact) != 0; }

    void finish(Ticket ticket, bool intact) noexcept {
        state_.store((ticket + kStep) | (intact ? kIntact : 0), std::memory_order_release);
    }

private:
    static constexpr std::uint32_t kIntact = 1;
    static constexpr std::uint32_t kStep = 2;

    Ticket issued_ = 0;
    std::atomic<std::uint32_t> state_ = 0;  // the ticket that is up, and kIntact
};

}  // namespace feedscope
