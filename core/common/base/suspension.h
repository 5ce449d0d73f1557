#pragma once
#include "feedscope/base/clock.h"

// Notices that the process was stopped, as by Ctrl-Z or a scheduler, from a thread's heartbeat that is
// overdue. Any thread may call these.
namespace feedscope {

// Beats that are so far apart were not merely late.
inline constexpr Nanoseconds kShortestSuspension = 2'500'000'000;

// The caller will call the other within half a second, and does nothing meanwhile that may block.
void expect_heartbeat() noexcept;
void take_heartbeat() noexcept;

// Whether this time overlaps the latest suspension.
bool was_suspended(Nanoseconds from, Nanoseconds to) noexcept;
// 0 if there was none.
Nanoseconds end_of_suspension() noexcept;

}  // namespace feedscope
