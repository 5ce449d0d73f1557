#include "feedscope/base/suspension.h"

#include <atomic>

namespace feedscope {
namespace {

std::atomic<Nanoseconds> latest_beat = 0;  // 0 if none is due
std::atomic<Nanoseconds> suspension_middle = 0;
std::atomic<Nanoseconds> suspension_end = 0;

void look_for_suspension() noexcept {
    Nanoseconds latest = latest_beat;
    if (latest == 0 || now() - latest <= kShortestSuspension) return;
    // It began before the next beat was due.
    suspension_middle = latest + kShortestSuspension / 2;
    suspension_end = now();
    latest_beat.compare_exchange_strong(latest, now());
}

}  // namespace

void expect_heartbeat() noexcept {
    latest_beat = now();
}

void take_heartbeat() noexcept {
    look_for_suspension();
    latest_beat = 0;
}

bool was_suspended(Nanoseconds from, Nanoseconds to) noexcept {
    look_for_suspension();
    return from < suspension_middle && suspension_middle < to;
}

Nanoseconds end_of_suspension() noexcept {
    return suspension_end;
}

}  // namespace feedscope
