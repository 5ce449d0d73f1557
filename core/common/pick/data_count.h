#pragma once
#include <cstdint>

namespace feedscope {

// What a run knows of the length of its data. Each is 0 while shards that it depends on are still to be
// counted.
struct DataCount {
    std::int64_t samples = 0;
    std::int64_t sampler_picks = 0;
    std::int64_t steps_per_epoch = 0;
    std::int64_t left_over = 0;
};

}  // namespace feedscope
