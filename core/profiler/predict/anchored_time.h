#pragma once
#include <algorithm>

namespace feedscope {

// How long some work takes, in any unit, and how much of that the loop waits.
struct Duration {
    double all = 0;
    double waiting = 0;
};

// A model's time for changed settings, with what it failed to explain of the `measured` time for the run's
// `own`. That remainder shrinks with the waiting, so no change means no gain, and a model-bound run loses it.
inline Duration anchored(double measured, Duration own, Duration changed) {
    constexpr double kNotableWait = 0.05;
    const double kept =
        own.waiting > kNotableWait * own.all ? changed.waiting / own.waiting : changed.all / own.all;
    const double extra = std::max(kept * (measured - own.all), -changed.all / 2);
    return {changed.all + extra,
            std::max(changed.waiting + (own.waiting > kNotableWait * own.all ? extra : 0), 0.0)};
}

}  // namespace feedscope
