#pragma once
#include <fmt/format.h>

#include <algorithm>
#include <string>

#include "feedscope/trace/records.h"

// For analyses that go through all the steps of a session, a little at each look.
namespace feedscope {

inline constexpr Nanoseconds kScanMoment = 100'000'000;

// Calls `read(first, end)` on the steps from `next` up to `end`, in chunks of bounded size, and moves `next`
// along. It stops short after a tenth of a second, so that the reader is let go and progress can be shown.
template <class Read>
void scan_for_a_moment(const RunInfo& info, std::int64_t& next, std::int64_t end, Read read) {
    constexpr std::int64_t kPicksPerChunk = 1 << 18;
    const auto chunk =
        std::clamp<std::int64_t>(kPicksPerChunk / std::max<std::int64_t>(info.batch_size, 1), 1, 4096);
    for (const Nanoseconds deadline = now() + kScanMoment; next < end && now() < deadline;) {
        const std::int64_t stop = std::min(next + chunk, end);
        read(next, stop);
        next = stop;
    }
}

// Empty once all is done.
inline std::string scan_progress(std::int64_t done, std::int64_t total) {
    return done < total ? fmt::format("Reading steps… {}%", done * 100 / total) : "";
}

}  // namespace feedscope
