#pragma once
#include <functional>
#include <optional>

#include "feedscope/prefetch/array_loader.h"
#include "feedscope/prefetch/batch_finisher.h"
#include "feedscope/prefetch/keep_choice.h"
#include "feedscope/prefetch/loader_mode.h"
#include "feedscope/prefetch/loader_sizing.h"
#include "feedscope/prefetch/prefetcher.h"

namespace feedscope {

// What a loader is made of, and its choices: the mode, and how to live within a device's memory.
// It runs on the caller's thread.
class ArrayLoader::Engine {
public:
    Engine(Recipe recipe, const LoaderParts& parts);

    // Until the schedule has settled that step. False if the caller gave up waiting.
    bool await_shards(std::uint64_t epoch, std::int64_t step);
    // Of a settled step. Empty if the caller gave up waiting.
    std::optional<ArrayBatch> take(std::uint64_t epoch, std::int64_t step);

    bool make_room();
    void release_vram();

private:
    friend class ArrayLoader;

    TierSettings planned_tiers();
    Tiers::Needs tiers_needs(const LoaderParts& parts);
    ModeChoice settle_mode();
    Supply supply();
    Prefetcher::Options prefetch_options(const LoaderParts& parts);
    void explain_choices(const LoaderParts& parts);
    void add_readers_warnings(Findings& findings);
    void adapt(Nanoseconds asked, BatchTrace& trace);
    std::optional<DeviceLoad> check_device();
    DeviceLoad load_of_card();
    void fit_beside_model(std::int64_t available);
    bool reclaims_memory();
    void stream_instead(std::string reason);
    ArrayBatch deliver(BatchJob& job);
    void note_limits(const std::string& reason);

    const Pipeline settings_;
    const Framework framework_;
    const Recipe recipe_;
    const CachedSource* const cached_;   // null without a kept disk cache
    const StoredSamples* const stored_;  // null unless fetching and decoding are apart
    const Schedule schedule_;
    const std::shared_ptr<Device> device_;
    LoaderSizing sizing_;
    Findings setup_;                  // from building
    Findings pending_;                // for the next batch's trace
    std::string modest_pool_reason_;  // empty unless the pool is kept small for a loop of the user's
    DataSize data_size_{recipe_, schedule_, cached_, stored_};
    Tiers tiers_;
    KeepChoice keep_;
    ModeChoice mode_;
    const BatchFinisher finisher_;
    const std::function<bool()> give_up_;
    std::optional<Span> wait_for_shards_;  // for the next batch's trace
    std::int64_t warnings_told_ = 0;       // of the reader's
    std::int64_t batches_given_ = 0;
    std::int64_t last_try_at_ = -1;  // the count of batches when memory ran out with nothing left to give
    Nanoseconds next_check_at_ = 0;
    std::int64_t model_peak_bytes_ = 0;
    std::uint64_t ranges_given_ = 0;
    Prefetcher prefetcher_;  // last, so that its threads stop first
};

}  // namespace feedscope
