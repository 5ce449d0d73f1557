#pragma once
#include <vector>

#include "feedscope/autotune/autotuner.h"
#include "feedscope/predict/cost_model.h"

// The prefetcher's workers and queue, and the training loop, in simulated time.
namespace feedscope {

struct BatchWork {
    std::vector<Load> rows;
    Load planning;   // by one worker at a time, in order
    Load finishing;  // by the worker that ends its last part
    Load copying;    // by the copy stream, in order
    Load step;       // by the training loop
    // How long a remote store takes over its samples, in order and ahead of the workers.
    double fetching = 0;
    Load taking_answers;  // by the store's own thread
};

struct Crew {
    double cores = 1;
    double step_threads = 1;
    Load handover;  // for each part
    bool splits_batches = true;
    bool reads_ahead = true;  // else a batch is begun when the loop asks for it
    // Of a remote store.
    double request_time = 0;
    std::size_t batches_fetched_ahead = 0;  // beyond those that are requested
};

// Times are in nanoseconds from the first request.
struct SimulatedStep {
    double waited = 0;
    double ended = 0;
    double workers_busy = 0;  // so far, as if there were one worker
    double starved = 0;       // so far, with no worker busy, for want of a remote store's answers
    std::int64_t workers = 0;
    std::int64_t depth = 0;
};

// Threads that want more cores than there are all slow down alike, while they compute. `autotuner` is
// consulted as the loader consults it.
std::vector<SimulatedStep> simulate(const std::vector<BatchWork>& batches, const Crew& crew,
                                    Autotuner autotuner);

}  // namespace feedscope
