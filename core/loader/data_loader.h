#pragma once
#include <chrono>
#include <functional>
#include <iterator>
#include <memory>
#include <optional>

#include "feedscope/device/device.h"
#include "feedscope/guard/guard_error.h"
#include "feedscope/loader/batch.h"
#include "feedscope/loader/data_set.h"
#include "feedscope/loader/recipe.h"
#include "feedscope/pick/schedule.h"
#include "feedscope/pipeline/pipeline.h"

namespace feedscope {

// Delivers batches in schedule order. A key gives the same bytes whatever the workers, tiers or device.
// One thread at a time may use it, for one epoch at a time.
class DataLoader {
    class Engine;

    // What a builder collects. One of the first three is set.
    struct Parts {
        std::shared_ptr<const DataSet> data;
        std::shared_ptr<const BatchDataSet> batch_data;
        std::shared_ptr<const SampleReader> reader;
        Pipeline settings;
        std::vector<std::string> names;
        std::shared_ptr<const Sampler> sampler;
        std::optional<ExperimentSeed> seeds;  // by default, derived from the settings' master
        Transform transform;
        std::shared_ptr<Device> device;
        std::optional<std::uint64_t> end_epoch;
        std::function<bool()> give_up;
        bool loop_makes_room = false;
        Trust trust = Trust::Pure;
        bool leaves_at_once = false;
    };

public:
    class Builder;
    class Epoch;

    static Builder from_dataset(std::shared_ptr<const DataSet> data);
    static Builder from_batch_dataset(std::shared_ptr<const BatchDataSet> data);
    static Builder from_reader(std::shared_ptr<const SampleReader> reader);
    // Opens the pipeline's source and takes all of its settings. Throws Error.
    static Builder from_pipeline(const Pipeline& pipeline);

    DataLoader(DataLoader&&) noexcept;
    DataLoader& operator=(DataLoader&&) noexcept;
    ~DataLoader();

    // A range of batches that must not outlive the loader. A worker's exception is thrown at its batch, and
    // so is a GuardError under the action "stop"; under the others, violations are in the batch's trace.
    // Leaving early stops the workers; after a whole epoch they are already at work on the next.
    Epoch epoch(std::uint64_t epoch, std::int64_t first_step = 0);

    // Empties the VRAM pool and drops the batches in flight. Both fill again from the next batch on.
    void release_vram();
    // For a model that ran out of memory, as the loader does for itself: halves the pool and the prefetch
    // depth for good. False if nothing was left to give, even after one more try.
    bool make_room();

    // The loader looks only while batches are taken; this is for a peak of the model's that it would miss.
    // Empty without a card that works.
    std::optional<DeviceLoad> look_at_card();

    // For a source whose samples have changed: empties every tier, and drops the batches in flight.
    void forget_samples();

    // Tells the workers to stop, as leaving an epoch does, and returns at once.
    void halt();
    // False if they have been told to, and one is still in a read after this long.
    bool settles_within(std::chrono::milliseconds patience);

    // For the end of a run: drops the batches in flight, and returns what was put right while making them,
    // such as a healed block, and any warning that no batch has carried yet.
    Findings take_last_findings();

    // The samples that workers began to read before that time, and are reading still. Any thread may ask.
    std::vector<std::int64_t> reads_begun_before(Nanoseconds time) const;

    const Recipe& recipe() const noexcept;
    const Schedule& schedule() const noexcept;
    Device& device() const noexcept;
    bool has_transform() const noexcept;
    // As they stand now, with "auto" and percentages resolved.
    LoaderMode mode() const noexcept;
    const std::string& mode_reason() const noexcept;
    std::int64_t workers() const noexcept;
    std::int64_t prefetch() const noexcept;
    PerTier<std::int64_t> budgets() const noexcept;
    // What a budget's percentage was of.
    PerTier<std::int64_t> available() const noexcept;
    // Of build(): where it could not do quite what was asked, and what it chose. Later ones come with the
    // batches' traces.
    const std::vector<std::string>& warnings() const noexcept;
    const std::vector<Decision>& decisions() const noexcept;

private:
    explicit DataLoader(std::unique_ptr<Engine> engine);

    std::unique_ptr<Engine> engine_;
};

// Settings and defaults are those of a pipeline file.
class DataLoader::Builder {
public:
    Builder& batch_size(std::int64_t rows) { return set(loader().batch_size, rows); }
    Builder& shuffle(bool on) { return set(loader().shuffle, on); }
    Builder& drop_last(bool on) { return set(loader().drop_last, on); }
    Builder& augment(std::int64_t views) { return set(loader().augment, views); }
    Builder& workers(std::int64_t threads) { return set(loader().workers, threads); }
    Builder& prefetch(std::int64_t batches) { return set(loader().prefetch, batches); }
    Builder& mode(LoaderMode mode) { return set(loader().mode, mode); }
    Builder& device(const std::string& name) { return set(loader().device, name); }
    Builder& output_dtype(OutputDtype dtype) { return set(loader().output_dtype, dtype); }
    Builder& channels_last(bool on) { return set(loader().channels_last, on); }
    Builder& rank(std::int64_t rank) { return set(loader().rank, rank); }
    Builder& world_size(std::int64_t ranks) { return set(loader().world_size, ranks); }
    Builder& local_world_size(std::int64_t ranks) { return set(loader().local_world_size, ranks); }
    Builder& vram(Budget budget) { return set(tiers().vram, budget); }
    Builder& ram(Budget budget) { return set(tiers().ram, budget); }
    Builder& disk(Budget budget) { return set(tiers().disk, budget); }
    Builder& disk_dir(const std::filesystem::path& folder) { return set(tiers().disk_dir, folder); }
    Builder& policy(Policy policy) { return set(tiers().policy, policy); }
    Builder& seed(std::uint64_t master) { return seed(ExperimentSeed::from_master(master)); }
    Builder& seed(const ExperimentSeed& seeds) {
        return set(parts_.settings.run.seed, seeds.master).set(parts_.seeds, seeds);
    }
    Builder& on_error(OnError action) { return set(parts_.settings.source.on_error, action); }
    Builder& steps(const std::vector<StepSettings>& steps) { return set(parts_.settings.transform, steps); }
    Builder& guards(const GuardSettings& guards) { return set(parts_.settings.guards, guards); }
    // All of the above at once, and the end of the last epoch. The pipeline's source is not opened.
    Builder& settings(const Pipeline& pipeline) {
        return set(parts_.settings, pipeline).seed(pipeline.run.seed).end_epoch(pipeline.run.epochs);
    }

    // Of a dataset's tensors.
    Builder& names(const std::vector<std::string>& names) { return set(parts_.names, names); }
    // In place of `shuffle`.
    Builder& sampler(const std::shared_ptr<const Sampler>& sampler) { return set(parts_.sampler, sampler); }
    Builder& transform(const Transform& transform) { return set(parts_.transform, transform); }
    // In place of the one named; a test's can fail on purpose.
    Builder& device(const std::shared_ptr<Device>& device) { return set(parts_.device, device); }
    // Prefetch does not run on into this epoch.
    Builder& end_epoch(std::uint64_t epoch) { return set(parts_.end_epoch, epoch); }
    // Asked now and then while a batch is awaited; true ends the epoch there.
    Builder& give_up_when(const std::function<bool()>& condition) { return set(parts_.give_up, condition); }
    // The loop calls make_room() and tries again when its model runs out of memory, so an automatic VRAM pool
    // may take most of the card.
    Builder& loop_makes_room(bool on) { return set(parts_.loop_makes_room, on); }
    Builder& trust(Trust trust) { return set(parts_.trust, trust); }
    // Leaving an epoch does not wait for the reads that are under way; see settles_within().
    Builder& leaves_at_once(bool on) { return set(parts_.leaves_at_once, on); }

    // Where the batches will be and what they will hold, so that a model can be built first and the free
    // VRAM is real. Give the recipe to build().
    DeviceInfo device_info() const;
    Recipe recipe() const;
    // One row of zeros, through the transform: the names, dtypes and shapes of the batches to come.
    Batch example(const Recipe& recipe) const;
    const Pipeline& settings() const noexcept { return parts_.settings; }
    // Null unless one was given.
    const Sampler* sampler() const noexcept { return parts_.sampler.get(); }
    ExperimentSeed seeds() const {
        return parts_.seeds.value_or(ExperimentSeed::from_master(parts_.settings.run.seed));
    }

    // Throws ConfigError or DeviceError, or DataError for an unreadable first sample.
    DataLoader build() const { return build(recipe()); }
    DataLoader build(Recipe recipe) const;

private:
    friend class DataLoader;
    explicit Builder(Parts parts) : parts_(std::move(parts)) {}

    LoaderSettings& loader() noexcept { return parts_.settings.loader; }
    TierSettings& tiers() noexcept { return parts_.settings.tiers; }

    template <class Member, class Value>
    Builder& set(Member& member, const Value& value) {
        member = value;
        return *this;
    }

    Parts parts_;
};

class DataLoader::Epoch {
public:
    class Iterator {
    public:
        using value_type = Batch;
        using difference_type = std::ptrdiff_t;

        explicit Iterator(Epoch& epoch) : epoch_(&epoch) { ++*this; }

        Batch& operator*() const { return epoch_->current_; }
        Iterator& operator++();
        void operator++(int) { ++*this; }
        bool operator==(std::default_sentinel_t /*end*/) const noexcept { return epoch_ == nullptr; }

    private:
        Epoch* epoch_;
    };

    Epoch(const Epoch&) = delete;
    Epoch& operator=(const Epoch&) = delete;
    ~Epoch();

    // Empty at the end. Throws std::logic_error once a later epoch() has replaced this one.
    std::optional<Batch> next();

    Iterator begin() { return Iterator(*this); }
    std::default_sentinel_t end() const noexcept { return {}; }

private:
    friend class DataLoader;
    Epoch(Engine& engine, std::uint64_t epoch, std::int64_t first_step);
    void leave();

    Engine& engine_;
    std::uint64_t number_;  // among the ranges that the loader has given out
    std::uint64_t epoch_;
    std::int64_t step_;  // the next
    Batch current_;
};

}  // namespace feedscope
