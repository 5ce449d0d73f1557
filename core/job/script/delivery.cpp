#include "feedscope/script/delivery.h"

#include <algorithm>

namespace feedscope {

bool SnapshotClock::is_due() {
    constexpr Nanoseconds kSecond = 1'000'000'000;
    const Nanoseconds time = now();
    if (time < next_) return false;
    if (first_ == 0) first_ = time;
    next_ = time + std::clamp((time - first_) / 3, kSecond, 10 * kSecond);
    return true;
}

std::vector<ViewRecord> first_views(std::int64_t step, std::span<const PickKey> keys,
                                    const BatchTrace& trace) {
    std::vector<ViewRecord> views;
    for (std::int64_t row = 0; row < std::min(std::ssize(keys), SnapshotClock::kRowsPerSnapshot); ++row)
        views.push_back({step, row, keys[row], trace.picks[row].served});
    return views;
}

}  // namespace feedscope
