#include "feedscope/tier/slot_turn.h"

#include <algorithm>
#include <chrono>
#include <thread>

namespace feedscope {

// Waits are rare, so they poll, and finish() never has to look for a sleeper.
bool SlotTurn::wait(Ticket ticket, const std::atomic<bool>& cancelled) const noexcept {
    constexpr int kYields = 50;
    constexpr int kLongestSleepUs = 500;
    for (int tries = 0; !is_up(ticket); tries = std::min(tries + 1, kLongestSleepUs)) {
        if (cancelled) return false;
        if (tries < kYields) {
            std::this_thread::yield();
        } else {
            std::this_thread::sleep_for(std::chrono::microseconds(tries));
        }
    }
    return true;
}

}  // namespace feedscope
