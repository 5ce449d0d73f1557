#pragma once
#include "feedscope/job/stress.h"
#include "feedscope/loader/data_loader.h"

namespace feedscope {

// One cycle's random data and settings, and what a loader must make of them.
struct StressCase {
    DataLoader::Builder builder;
    Recipe plain;                          // reads the data through no tier
    std::shared_ptr<const Sampler> order;  // of all ranks' picks
    Transform transform;                   // may be empty
    std::string description;

    // The keys of each step, worked out without the loader's schedule.
    std::vector<std::vector<PickKey>> steps_of(std::uint64_t epoch) const;
};

// A kept disk stage, where one is drawn, goes in `stage_folder`.
StressCase draw_stress_case(Rng& rng, const StressRequest& request, const DeviceInfo& device,
                            const std::filesystem::path& stage_folder);

}  // namespace feedscope
