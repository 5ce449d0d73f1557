#pragma once
#include "feedscope/autotune/autotuner.h"
#include "feedscope/base/host_share.h"
#include "feedscope/device/device.h"
#include "feedscope/prefetch/recipe.h"

// What "auto" means on this machine, for this data and this rank.
namespace feedscope {

struct LoaderSizing {
    Autotuner autotuner;
    std::int64_t batch_bytes = 0;
    std::int64_t transfer_bytes = 0;

    // About what the batches in flight take of a device's memory: the caller may be two unfinished steps
    // ahead and hold a third batch, and the transfer has its own to work in.
    std::int64_t prefetch_bytes(std::int64_t at_depth) const noexcept {
        return (at_depth + 3) * batch_bytes + transfer_bytes;
    }
};

// Throws ConfigError for counts below 1, or for batches in flight that cannot fit in memory.
LoaderSizing size_loader(const LoaderSettings& settings, const Recipe& recipe, std::int64_t largest_batch,
                         const Device& device);

inline HostShare share_of_host(const LoaderSettings& settings) {
    return {settings.rank, settings.world_size, settings.local_world_size};
}
std::int64_t ranks_on_device(const LoaderSettings& settings, const DeviceInfo& device);
std::int64_t cuda_cards();

}  // namespace feedscope
