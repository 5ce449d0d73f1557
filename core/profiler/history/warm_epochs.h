#pragma once
#include <algorithm>
#include <span>

#include "feedscope/trace/records.h"

// A script's epochs may have any length and begin at any number, so these go by their steps.
namespace feedscope {

// In steps. An epoch that begins at this step or later is warm: in a loop of ours, that is all but the first.
inline std::int64_t longest_epoch(std::span<const EpochRecord> epochs) {
    return epochs.empty() ? 0 : std::ranges::max_element(epochs, {}, &EpochRecord::steps)->steps;
}

// Fewer than this say little, unless no epoch has more.
inline constexpr std::int64_t kFewestTellingSteps = 10;

// Whether it is a peek at the data, or has barely begun.
inline bool is_glance(const EpochRecord& epoch, std::int64_t longest) {
    return epoch.steps < std::min(kFewestTellingSteps, longest);
}

}  // namespace feedscope
