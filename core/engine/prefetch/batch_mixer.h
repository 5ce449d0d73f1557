#pragma once
#include "feedscope/prefetch/batch_job.h"

// The loader's part in mixup and cutmix. These take a recipe that has a mix.
namespace feedscope {

// Throws GuardError for a class that a soft label has no place for. `sample` is as stored. Every sample
// passes through the host before any tier has it, so a device never meets such a label.
void check_label_to_mix(const Recipe& recipe, const PickKey& key, const std::byte* sample, Extent extent);

// Queues the mix of a job's outputs, whose rows have no gaps, and puts the soft labels in place of the
// others. If a row is probed, it and its partner are first copied to the probes. Throws OutOfDeviceMemory.
QueuedSlice queue_mix(const Recipe& recipe, BatchJob& job, Device& device);

}  // namespace feedscope
