#pragma once
#include <atomic>
#include <deque>

#include "feedscope/augment/chain.h"
#include "feedscope/augment/kernels/cpu_kernels.h"
#include "feedscope/trace/loop_records.h"

namespace feedscope {

// Sums the CPU time of each group of fused transforms, over the rows that are run through it.
class TransformClock {
public:
    // By field.
    explicit TransformClock(const std::vector<std::vector<FusedTransforms>>& fields);

    // As run_passes(), for the passes that the field's groups describe. Returns their time. Any thread may
    // call it, and none waits for another.
    Nanoseconds run(std::size_t field, std::span<const Pass> passes, const std::byte* input,
                    std::byte* output, KernelScratch& scratch);

    // Of the groups that have run, without an epoch.
    std::vector<TransformRecord> totals() const;

private:
    struct Group {
        std::size_t field = 0;
        FusedTransforms transforms;
        std::atomic<std::int64_t> rows = 0;
        std::atomic<Nanoseconds> time = 0;
    };

    std::deque<Group> groups_;
};

}  // namespace feedscope
