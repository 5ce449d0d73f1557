#pragma once
#include <functional>
#include <iterator>
#include <memory>
#include <optional>

#include "feedscope/device/device.h"
#include "feedscope/loader/batch.h"
#include "feedscope/loader/data_set.h"
#include "feedscope/loader/recipe.h"
#include "feedscope/pick/schedule.h"
#include "feedscope/pipeline/pipeline.h"

namespace feedscope {

// Delivers batches in schedule order. A key gives the same bytes whatever the workers, tiers or device.
// One thread at a time may use it, for one epoch at a time.
class DataLoader {
    struct Engine;

public:
    class Builder;
    class Epoch;

    static Builder from_dataset(std::shared_ptr<const DataSet> data);
    static Builder from_reader(std::shared_ptr<const SampleReader> reader);
    // Opens the pipeline's source and takes all of its settings. Throws Error.
    static Builder from_pipeline(const Pipeline& pipeline);

    DataLoader(DataLoader&&) noexcept;
    DataLoader& operator=(DataLoader&&) noexcept;
    ~DataLoader();

    // A range of batches that must not outlive the loader. A worker's exception is thrown at its batch.
    // Leaving early stops the workers; after a whole epoch they are already at work on the next.
    Epoch epoch(std::uint64_t epoch, std::int64_t first_step = 0);

    const Recipe& recipe() const noexcept;
    const Schedule& schedule() const noexcept;
    Device& device() const noexcept;
    // With "auto" and percentages resolved.
    std::int64_t workers() const noexcept;
    std::int64_t prefetch() const noexcept;
    const PerTier<std::int64_t>& budgets() const noexcept;
    // Where the loader could not do quite what was asked.
    const std::vector<std::string>& warnings() const noexcept;

private:
    explicit DataLoader(std::unique_ptr<Engine> engine);

    std::unique_ptr<Engine> engine_;
};

// Settings and defaults are those of a pipeline file.
class DataLoader::Builder {
public:
    Builder& batch_size(std::int64_t rows) { return set(settings_.loader.batch_size, rows); }
    Builder& shuffle(bool on) { return set(settings_.loader.shuffle, on); }
    Builder& drop_last(bool on) { return set(settings_.loader.drop_last, on); }
    Builder& augment(std::int64_t views) { return set(settings_.loader.augment, views); }
    Builder& workers(std::int64_t threads) { return set(settings_.loader.workers, threads); }
    Builder& prefetch(std::int64_t batches) { return set(settings_.loader.prefetch, batches); }
    Builder& mode(LoaderMode mode) { return set(settings_.loader.mode, mode); }
    Builder& device(const std::string& name) { return set(settings_.loader.device, name); }
    Builder& vram(Budget budget) { return set(settings_.tiers.vram, budget); }
    Builder& ram(Budget budget) { return set(settings_.tiers.ram, budget); }
    Builder& disk(Budget budget) { return set(settings_.tiers.disk, budget); }
    Builder& disk_dir(const std::filesystem::path& folder) { return set(settings_.tiers.disk_dir, folder); }
    Builder& policy(Policy policy) { return set(settings_.tiers.policy, policy); }
    Builder& seed(std::uint64_t master) { return set(settings_.run.seed, master); }
    Builder& on_error(OnError action) { return set(settings_.source.on_error, action); }
    Builder& steps(const std::vector<StepSettings>& steps) { return set(settings_.transform, steps); }
    // Of a DataSet's tensors.
    Builder& names(const std::vector<std::string>& names) { return set(names_, names); }
    // Prefetch does not run on into this epoch.
    Builder& end_epoch(std::uint64_t epoch) { return set(end_epoch_, epoch); }
    // Asked now and then while a batch is awaited; true ends the epoch there.
    Builder& give_up_when(const std::function<bool()>& condition) { return set(give_up_, condition); }

    // What the batches will hold, so that a model can be built first and the free VRAM is real.
    Recipe recipe() const;

    // Throws ConfigError or DeviceError, or DataError for an unreadable first sample.
    DataLoader build() const;

private:
    friend class DataLoader;
    Builder() = default;

    template <class Member, class Value>
    Builder& set(Member& member, const Value& value) {
        member = value;
        return *this;
    }

    std::shared_ptr<const DataSet> data_;
    std::shared_ptr<const SampleReader> reader_;
    Pipeline settings_;
    std::vector<std::string> names_;
    std::optional<std::uint64_t> end_epoch_;
    std::function<bool()> give_up_;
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
    Epoch(Engine& engine, std::int64_t steps);

    Engine& engine_;
    std::uint64_t number_;  // among the ranges that the loader has given out
    std::int64_t steps_left_;
    Batch current_;
};

}  // namespace feedscope
