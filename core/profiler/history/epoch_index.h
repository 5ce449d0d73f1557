#pragma once
#include <optional>
#include <span>
#include <vector>

#include "feedscope/chart/selection.h"
#include "feedscope/trace/records.h"

namespace feedscope {

// Which steps belong to which epoch. A script's epochs may have any numbers and lengths, so this cannot be
// had by dividing. It grows only where an epoch is unlike the one before.
class EpochIndex {
public:
    EpochIndex() = default;
    explicit EpochIndex(std::span<const EpochRecord> epochs);

    // A step that is still to come counts to the latest epoch. 0 without epochs.
    std::int64_t epoch_of(std::int64_t step) const;
    // Empty for an epoch that took no step.
    std::optional<StepRange> steps_of(std::int64_t epoch) const;

    // 0 without epochs.
    std::int64_t lowest() const { return lowest_; }
    std::int64_t highest() const { return highest_; }
    std::int64_t latest() const;

private:
    // Epochs of one length that follow each other.
    struct Stretch {
        std::int64_t first_epoch = 0;
        std::int64_t first_step = 0;
        std::int64_t epochs = 1;
        std::int64_t steps_each = 1;
    };

    std::vector<Stretch> stretches_;  // in order of step
    std::int64_t lowest_ = 0;
    std::int64_t highest_ = 0;
};

}  // namespace feedscope
