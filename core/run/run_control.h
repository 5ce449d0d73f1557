#pragma once
#include <atomic>

namespace feedscope {

// Steers a run from any thread. stop() is safe in a signal handler.
class RunControl {
public:
    void set_paused(bool paused) noexcept { paused_ = paused; }
    void stop() noexcept { stopped_ = true; }

    bool paused() const noexcept { return paused_; }
    bool stopped() const noexcept { return stopped_; }

private:
    std::atomic<bool> paused_ = false;
    std::atomic<bool> stopped_ = false;
};

}  // namespace feedscope
