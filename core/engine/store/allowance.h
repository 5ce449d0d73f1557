#pragma once
#include <algorithm>
#include <optional>

#include "feedscope/base/clock.h"
#include "feedscope/trace/traffic.h"

namespace feedscope {

// How many requests a host gets at once. That doubles with each round trip, until the host pushes back.
class Allowance {
public:
    bool admits(std::int64_t in_flight) const noexcept { return static_cast<double>(in_flight) < requests_; }
    void grow() noexcept {
        requests_ = std::min<double>(requests_ + (was_cut_ ? 1 / requests_ : 1), kMostRequestsInFlight);
    }
    // Python's http.server queues only five connections, and takes one for each request.
    void keep_to_few() noexcept { requests_ = std::min(requests_, 4.0); }
    // Requests that were sent before the last cut say nothing new.
    void cut(Nanoseconds sent) noexcept {
        if (was_cut_ && sent < *was_cut_) return;
        was_cut_ = now();
        requests_ = std::max(requests_ / 2, kFewest);
    }

private:
    static constexpr double kFewest = 8;

    double requests_ = 32;
    std::optional<Nanoseconds> was_cut_;
};

}  // namespace feedscope
