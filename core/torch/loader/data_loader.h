#pragma once
#include <iterator>

#include "feedscope/loader/batch.h"
#include "feedscope/loader/data_set.h"
#include "feedscope/prefetch/array_loader.h"

namespace feedscope {

class ArrayData;

// The loader, with LibTorch's tensors in and out. ArrayLoader has the rest of its members.
class DataLoader : public ArrayLoader {
public:
    class Builder;
    class Epoch;

    static Builder from_dataset(std::shared_ptr<const DataSet> data);
    static Builder from_batch_dataset(std::shared_ptr<const BatchDataSet> data);
    static Builder from_reader(std::shared_ptr<const SampleReader> reader);
    // Opens the pipeline's source and takes all of its settings. Throws Error.
    static Builder from_pipeline(const Pipeline& pipeline);

    // As ArrayLoader's, as a range of Batch.
    // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method)
    Epoch epoch(std::uint64_t epoch, std::int64_t first_step = 0);

private:
    DataLoader(const LoaderParts& parts, Recipe recipe) : ArrayLoader(parts, std::move(recipe)) {}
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
    Builder& names(const std::vector<std::string>& names) { return set(names_, names); }
    // LoaderParts says what the rest mean.
    Builder& sampler(const std::shared_ptr<const Sampler>& sampler) { return set(parts_.sampler, sampler); }
    Builder& transform(const Transform& transform);
    Builder& device(const std::shared_ptr<Device>& device) { return set(parts_.device, device); }
    Builder& end_epoch(std::uint64_t epoch) { return set(parts_.end_epoch, epoch); }
    Builder& give_up_when(const std::function<bool()>& condition) { return set(parts_.give_up, condition); }
    Builder& loop_makes_room(bool on) { return set(parts_.loop_makes_room, on); }
    Builder& trust(Trust trust) { return set(parts_.trust, trust); }
    Builder& leaves_at_once(bool on) { return set(parts_.leaves_at_once, on); }

    // Where the batches will be and what they will hold, so that a model can be built first and the free
    // VRAM is real. Give the recipe to build().
    DeviceInfo device_info() const { return parts_.device_info(); }
    Recipe recipe() const { return parts().recipe(); }
    // One row of zeros, through the transform: the names, dtypes and shapes of the batches to come.
    Batch example(const Recipe& recipe) const;
    const Pipeline& settings() const noexcept { return parts_.settings; }
    // Null unless one was given.
    const Sampler* sampler() const noexcept { return parts_.sampler.get(); }
    ExperimentSeed seeds() const { return parts_.all_seeds(); }

    // For the engine. Reads sample 0 of a dataset.
    LoaderParts parts() const;

    // Throws ConfigError or DeviceError, or DataError for an unreadable first sample.
    DataLoader build() const { return build(recipe()); }
    DataLoader build(Recipe recipe) const { return {parts_, std::move(recipe)}; }

private:
    friend class DataLoader;
    explicit Builder(LoaderParts parts, std::shared_ptr<const ArrayData> data = {});

    LoaderSettings& loader() noexcept { return parts_.settings.loader; }
    TierSettings& tiers() noexcept { return parts_.settings.tiers; }

    template <class Member, class Value>
    Builder& set(Member& member, const Value& value) {
        member = value;
        return *this;
    }

    LoaderParts parts_;
    std::shared_ptr<const ArrayData> data_;  // in place of the parts' reader
    std::vector<std::string> names_;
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

    // Empty at the end. Throws std::logic_error once a later epoch() has replaced this one.
    std::optional<Batch> next();

    Iterator begin() { return Iterator(*this); }
    std::default_sentinel_t end() const noexcept { return {}; }

private:
    friend class DataLoader;
    Epoch(ArrayLoader& loader, std::uint64_t epoch, std::int64_t first_step)
        : arrays_(loader.epoch(epoch, first_step)) {}

    ArrayLoader::Epoch arrays_;
    Batch current_;
};

}  // namespace feedscope
