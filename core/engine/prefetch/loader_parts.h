#pragma once
#include <functional>
#include <memory>
#include <optional>

#include "feedscope/device/device.h"
#include "feedscope/pick/sampler.h"
#include "feedscope/pipeline/pipeline.h"
#include "feedscope/prefetch/array_batch.h"
#include "feedscope/prefetch/recipe.h"

namespace feedscope {

// All that a loader is made from. Only the reader must be set.
struct LoaderParts {
    std::shared_ptr<const SampleReader> reader;
    Pipeline settings;                       // whose source is not opened
    std::optional<std::uint64_t> end_epoch;  // prefetch does not run on into this one
    std::shared_ptr<const Sampler> sampler;  // in place of `shuffle`
    std::optional<ExperimentSeed> seeds;     // by default, derived from the settings' master
    ArrayTransform transform;
    Framework framework;
    std::shared_ptr<Device> device;  // in place of the one named; a test's can fail on purpose
    // Asked now and then while a batch is awaited; true ends the epoch there.
    std::function<bool()> give_up;
    // The loop calls make_room() and tries again when its model runs out of memory, so an automatic VRAM pool
    // may take most of the card.
    bool loop_makes_room = false;
    Trust trust = Trust::Pure;
    // Leaving an epoch does not wait for the reads that are under way; see settles_within().
    bool leaves_at_once = false;
    // As SampleBuffer::on_picture. The workers call it, side by side.
    std::function<void(std::int64_t sample, std::span<const std::byte> file, Extent extent)> on_picture;

    // Opens the pipeline's source and takes all of its settings. Throws Error.
    static LoaderParts of(const Pipeline& pipeline);

    ExperimentSeed all_seeds() const {
        return seeds.value_or(ExperimentSeed::from_master(settings.run.seed));
    }
    // A card that is not named is the current one. Ranks that have chosen none take the host's cards in turn.
    // Both throw DeviceError.
    DeviceInfo device_info() const;
    std::shared_ptr<Device> opened_device() const;

    // Throws ConfigError, or DataError for an unreadable first sample.
    Recipe recipe() const;
    // One row of zeros, through the transform: the names, dtypes and shapes of the batches to come.
    ArrayBatch example(const Recipe& recipe) const;
};

}  // namespace feedscope
