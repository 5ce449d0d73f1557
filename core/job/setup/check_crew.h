#pragma once
#include <atomic>

#include "feedscope/setup/check.h"

namespace feedscope {

// The threads of a check, with its progress and its stop.
class CheckCrew {
public:
    explicit CheckCrew(const CheckOptions& options) : options_(options) {}

    // Calls `work` on each thread, and returns once all have ended. If one throws, the others are stopped.
    void run(const std::string& task, std::int64_t samples, const std::function<void()>& work);

    // For `work` to call.
    void advance(std::int64_t samples) { done_ += samples; }
    bool stopped() const { return has_failed_ || options_.stop.stop_requested(); }

    // In the latest run().
    std::int64_t done() const { return done_; }

private:
    const CheckOptions& options_;
    std::atomic<std::int64_t> done_ = 0;
    std::atomic<bool> has_failed_ = false;
};

}  // namespace feedscope
