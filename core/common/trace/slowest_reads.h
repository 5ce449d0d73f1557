#pragma once
#include <algorithm>
#include <iterator>

#include "feedscope/trace/batch_trace.h"

namespace feedscope {

// The samples of a step whose origins a session keeps.
inline std::vector<std::int64_t> slowest_reads(const std::vector<PickTrace>& picks) {
    // Quicker reads hold nothing up, and come too fast to be named.
    constexpr std::uint32_t kQuickestUs = 100;
    constexpr std::size_t kMost = 5;
    std::vector<PickTrace> slow;
    std::ranges::copy_if(picks, std::back_inserter(slow),
                         [](const PickTrace& pick) { return pick.source_us() >= kQuickestUs; });
    std::ranges::stable_sort(slow, std::greater(), &PickTrace::source_us);
    std::vector<std::int64_t> samples(std::min(slow.size(), kMost));
    for (std::size_t i = 0; i < samples.size(); ++i) samples[i] = slow[i].sample;
    return samples;
}

}  // namespace feedscope
