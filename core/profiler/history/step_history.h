#pragma once
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "feedscope/trace/records.h"

namespace feedscope {

// Neighbouring steps, merged for drawing.
struct StepGroup {
    // Of the steps that were not paused.
    struct Timing {
        std::int64_t slowest_step = 0;  // by wait and compute together
        double wait_ms = 0;             // of that step
        double compute_ms = 0;
        double latency_p50_ms = 0;
        double latency_p99_ms = 0;
        double mean_queue_depth = 0;
        std::int64_t latest_step = 0;  // with the longest latency
    };
    // Of the finite losses.
    struct Loss {
        double mean = 0;
        double low = 0;
        double high = 0;
    };

    std::int64_t first = 0;
    std::int64_t last = 0;
    std::int64_t paused = 0;
    std::int64_t details_lost = 0;
    std::int64_t non_finite_losses = 0;
    std::optional<Timing> timing;
    std::optional<Loss> loss;
    std::optional<std::int64_t> worst_loss_step;  // the first that is not finite, or else the highest
};

// What the charts need of every step so far, in 40 bytes each.
class StepHistory {
public:
    // Steps arrive in order, perhaps with gaps.
    void append(std::span<const StepRecord> steps);

    // One past the last step's number.
    std::int64_t end() const { return steps_.empty() ? 0 : steps_.back().step + 1; }

    // A group for each multiple of `width` that has steps. Asking again for a width merges only what is
    // new, so a live view costs the same at a million steps as at a hundred.
    const std::vector<StepGroup>& groups(std::int64_t width);

    // The last `count` steps as one group. The history is not empty.
    StepGroup latest(std::size_t count) const;

    // For a run that is over: frees its steps. Only the widths asked for so far may be asked for again, and
    // latest() of no more than kKeptSteps.
    void release();
    static constexpr std::size_t kKeptSteps = 64;

private:
    struct Step {
        std::int64_t step;
        double loss;
        float wait_ms;
        float compute_ms;
        float latency_ms;
        std::int32_t queue_depth;
        bool has_loss;
        bool paused;
        bool details_lost;
    };

    static StepGroup merge(std::span<const Step> steps);

    std::vector<Step> steps_;
    std::map<std::int64_t, std::vector<StepGroup>> groups_by_width_;
};

}  // namespace feedscope
