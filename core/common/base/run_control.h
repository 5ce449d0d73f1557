#pragma once
#include <atomic>

namespace feedscope {

// Steers a run from any thread. stop() is safe in a signal handler.
class RunControl {
public:
    void set_paused(bool paused) noexcept {
        steps_allowed_ = 0;
        paused_ = paused;
    }
    // Lets a paused run take one more batch.
    void step() noexcept { ++steps_allowed_; }
    void stop() noexcept { stopped_ = true; }

    bool paused() const noexcept { return paused_; }
    bool stopped() const noexcept { return stopped_; }
    // For the run: true once for each step().
    bool take_step() const noexcept {
        int allowed = steps_allowed_;
        return allowed > 0 && steps_allowed_.compare_exchange_strong(allowed, allowed - 1);
    }

private:
    std::atomic<bool> paused_ = false;
    std::atomic<bool> stopped_ = false;
    mutable std::atomic<int> steps_allowed_ = 0;
};

}  // namespace feedscope
