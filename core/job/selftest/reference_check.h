#pragma once
#include <memory>
#include <vector>

#include "feedscope/prefetch/array_loader.h"

// What `doctor` and `stress` try a loader on, and hold it to.
namespace feedscope {

// Pictures and masks of noise, where any wrong tap or offset shows, with sides from `shortest_side` to twice
// that. It has an identity, so a disk cache can keep it. There are no masks if one of `steps` would refuse
// them.
std::shared_ptr<const SampleReader> noise_pictures(std::int64_t count, std::int32_t shortest_side,
                                                   std::span<const StepSettings> steps = {});

// Between them they take every kind of pass, on pictures with sides from 50 on.
std::vector<std::vector<StepSettings>> chains_to_try();

// The rows for these keys, made one at a time on this thread by the plain reference.
std::vector<StridedArray> reference_rows(const Recipe& recipe, std::span<const PickKey> keys);

// Throws Error, naming the key and the tier that served it, unless the batch equals them byte for byte.
void require_equal(const ArrayBatch& batch, Device& device, const std::vector<StridedArray>& expected);

}  // namespace feedscope
