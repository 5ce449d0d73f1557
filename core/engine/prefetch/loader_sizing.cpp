#include "feedscope/prefetch/loader_sizing.h"

#include <fmt/format.h>

#include <algorithm>

#include "feedscope/base/error.h"
#include "feedscope/base/machine.h"
#include "feedscope/prefetch/device_transfer.h"

namespace feedscope {

std::int64_t cuda_cards() {
    const std::vector<DeviceInfo> devices = list_devices();
    return std::count_if(devices.begin(), devices.end(),
                         [](const DeviceInfo& device) { return device.kind == DeviceKind::Cuda; });
}

LoaderSizing size_loader(const LoaderSettings& settings, const Recipe& recipe, std::int64_t largest_batch,
                         const Device& device) {
    const std::int64_t batch_bytes =
        std::max<std::int64_t>(Shape{largest_batch, recipe.row_bytes()}.element_count(), 1);
    const std::int64_t available = available_memory();
    // A device's pool is sized around the queue, so there it may not deepen.
    const HostShare host = share_of_host(settings);
    const Autotuner autotuner(settings, {divide_up(host.cpus(), host.ranks()), batch_bytes,
                                         device.has_own_memory() ? 0 : host.memory()});
    const std::int64_t workers = autotuner.workers();
    const std::int64_t depth = autotuner.depth();
    if (workers < 1 || depth < 1) {
        throw ConfigError(
            fmt::format("expected workers and prefetch of at least 1, found {} and {}", workers, depth));
    }
    // The caller holds a batch besides those in flight.
    if (batch_bytes > available / (depth + 1)) {
        throw ConfigError(
            fmt::format("{} batches of {} do not fit in the {} of memory that is available; lower "
                        "loader.batch_size or loader.prefetch",
                        depth + 1, format_bytes(batch_bytes), format_bytes(available)));
    }
    // Two uploads, and what the kernels work in.
    const std::int64_t slice = std::min(largest_batch * recipe.sample_bytes(), DeviceTransfer::kSliceBytes);
    return {autotuner, batch_bytes, (recipe.has_transforms() ? 3 : 2) * slice};
}

std::int64_t ranks_on_device(const LoaderSettings& settings, const DeviceInfo& device) {
    const HostShare host = share_of_host(settings);
    return device.kind == DeviceKind::Cuda ? host.ranks_on_a_card(cuda_cards()) : host.ranks();
}

}  // namespace feedscope
