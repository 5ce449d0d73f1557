#pragma once
#include "feedscope/chart/palette.h"
#include "feedscope/verdict/stack_time.h"

namespace feedscope {

inline constexpr Ink kRunningInk = Ink::Accent;
inline constexpr Ink kAsleepInk = Ink::Wait;

// A line, as one chain of callers reached it, with all that it called.
struct FlameBox {
    std::int64_t id = 0;  // with is_asleep, the same from one look to the next; 0 for a root
    bool is_asleep = false;
    int depth = 0;
    double from = 0;  // both from 0 to 1, along the sampled time
    double to = 0;
    std::optional<Frame> frame;  // empty for a root
    std::string label;
    std::string hover;

    bool operator==(const FlameBox&) const = default;
};

// Two trees side by side, of running and of sleeping. By depth, and then from left to right.
std::vector<FlameBox> flame_graph(const CallTree& tree, const StackTime& time);

}  // namespace feedscope
