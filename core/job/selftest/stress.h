#pragma once
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "feedscope/base/run_control.h"
#include "feedscope/base/units.h"
#include "feedscope/residency/tier.h"

namespace feedscope {

class Device;
struct DeviceInfo;

struct StressRequest {
    std::uint64_t seed = 42;
    std::int64_t cycles = 100;
    std::int64_t first_cycle = 0;  // a cycle's settings depend on its number, not on those before it
    std::int64_t fewest_samples = 1;
    std::int64_t most_samples = 100;
    std::string device;  // empty: each in turn

    // Thresholds.
    double slowest_ms = 5000;          // of building a loader, waiting for one batch, or closing it
    std::int64_t memory_bytes = kGiB;  // that the resident set may grow by
    double failure_rate = 0;           // the share of cycles that may fail

    // In place of open_device(); a test's can fail on purpose.
    std::function<std::shared_ptr<Device>(const DeviceInfo&)> open_device;
};

struct StressFailure {
    std::int64_t cycle = 0;
    std::string settings;
    std::string message;
};

struct StressOutcome {
    std::int64_t cycles = 0;  // that were run
    PerTier<std::int64_t> served;
    double slowest_ms = 0;
    std::string slowest_operation;
    std::int64_t memory_bytes = 0;
    std::vector<StressFailure> failures;
    std::vector<std::string> over_threshold;  // a sentence each; none if all is well
};

// Each cycle draws data and loader settings, and checks a few epochs, some resumed or left early, against the
// plain reference. Throws ConfigError or DeviceError for a request that cannot be run.
StressOutcome stress(const StressRequest& request, const RunControl& control = {});

}  // namespace feedscope
