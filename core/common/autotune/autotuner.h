#pragma once
#include <optional>
#include <string>

#include "feedscope/base/clock.h"
#include "feedscope/pipeline/pipeline.h"

namespace feedscope {

// What all workers have spent on the parts that they finished, since the loader was built.
struct Effort {
    Nanoseconds busy = 0;  // the next two, and waiting for a core
    Nanoseconds cpu = 0;
    Nanoseconds asleep = 0;  // in reads

    Effort& operator+=(const Effort& more) {
        return *this = {busy + more.busy, cpu + more.cpu, asleep + more.asleep};
    }
};

// What "auto" means for the workers and the prefetch depth, as a run goes on. It decides from times alone, so
// the loader and what-if share it. A count that was given never changes.
class Autotuner {
public:
    struct Room {
        std::int64_t cores = 1;  // this rank's share
        std::int64_t batch_bytes = 1;
        std::int64_t spare_bytes = 0;  // what a deeper queue may draw on
    };
    struct Change {
        std::string topic;  // "workers" or "prefetch"
        std::int64_t count = 0;
        std::string reason;
    };

    Autotuner(const LoaderSettings& settings, const Room& room);

    std::int64_t workers() const noexcept { return workers_; }
    std::int64_t depth() const noexcept { return depth_; }
    std::int64_t deepest() const noexcept { return deepest_; }
    // For good.
    void lower_depth(std::int64_t depth) noexcept { deepest_ = depth_ = depth; }

    // For each batch, once the training loop has it.
    std::optional<Change> observe(Nanoseconds asked, Nanoseconds delivered, const Effort& effort);

private:
    struct Window {
        Nanoseconds start = 0;
        Effort effort;  // at its start
        Nanoseconds waited = 0;
        std::int64_t batches = 0;
    };

    std::optional<Change> review_workers(const Effort& spent, Nanoseconds length, double wait_share);
    std::optional<Change> review_depth(const Effort& spent, Nanoseconds length, double wait_share);

    std::int64_t workers_;
    std::int64_t fewest_workers_;
    std::int64_t most_workers_;
    std::int64_t depth_;
    std::int64_t deepest_;
    std::optional<Window> window_;
    Nanoseconds overstaffed_for_ = 0;
    double last_sleep_share_ = 0;  // of the workers' busy time
    bool has_idled_ = false;       // since the last change
};

}  // namespace feedscope
