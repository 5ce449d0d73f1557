#pragma once
#include "feedscope/prefetch/array_loader.h"
#include "feedscope/selftest/stress.h"

namespace feedscope {

// One cycle's random data and settings, and what a loader must make of them.
struct StressCase {
    LoaderParts parts;
    Recipe plain;                          // reads the data through no tier
    std::shared_ptr<const Sampler> order;  // of all ranks' picks
    std::string description;

    // The keys of each step, worked out without the loader's schedule.
    std::vector<std::vector<PickKey>> steps_of(std::uint64_t epoch) const;
};

// A disk cache, where one is drawn, goes in `cache_folder`.
StressCase draw_stress_case(Rng& rng, const StressRequest& request, const DeviceInfo& device,
                            const std::filesystem::path& cache_folder);

}  // namespace feedscope
