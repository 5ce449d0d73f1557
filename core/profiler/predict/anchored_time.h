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
// So does an error in the waiting alone: no change gives the measured waiting. It grows with the
// waiting too, unless that is for other work.
inline Duration anchored(Duration measured, Duration own, Duration changed, bool is_other_work = false) {
    constexpr double kNotableWait = 0.05;
    const bool waits = own.waiting > kNotableWait * own.all;
    const double growth = waits ? changed.waiting / own.waiting : changed.all / own.all;
    const double kept = is_other_work ? std::min(growth, 1.0) : growth;
    const double extra = std::max(kept * (measured.all - own.all), -changed.all / 2);
    const double misplaced = measured.waiting - own.waiting - (waits ? measured.all - own.all : 0);
    const double waiting = changed.waiting + (waits ? extra : 0) + std::min(kept, 1.0) * misplaced;
    return {changed.all + extra, std::clamp(waiting, 0.0, changed.all + extra)};
}

}  // namespace feedscope
