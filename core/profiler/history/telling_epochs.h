#pragma once
#include <algorithm>
#include <span>

#include "feedscope/trace/records.h"

namespace feedscope {

// Without a last epoch that has barely begun, whose few steps would speak for the whole run.
inline std::span<const EpochRecord> telling_epochs(std::span<const EpochRecord> epochs) {
    constexpr std::int64_t kFewestSteps = 10;
    const bool has_barely_begun =
        epochs.size() > 1 && epochs.back().steps < std::min(kFewestSteps, epochs[epochs.size() - 2].steps);
    return epochs.first(epochs.size() - (has_barely_begun ? 1 : 0));
}

}  // namespace feedscope
