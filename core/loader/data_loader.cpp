#include "feedscope/loader/data_loader.h"

#include <fmt/format.h>

#include <stdexcept>

#include "feedscope/base/error.h"
#include "feedscope/loader/data_set_reader.h"
#include "feedscope/loader/loader_sizing.h"
#include "feedscope/loader/prefetcher.h"
#include "feedscope/source/open_source.h"
#include "feedscope/tensor/tensors.h"

namespace feedscope {

struct DataLoader::Engine {
    Engine(Recipe made_recipe, const Pipeline& settings, std::optional<std::uint64_t> end_epoch)
        : recipe(std::move(made_recipe)),
          schedule({recipe.reader().size(), settings.loader.batch_size, settings.loader.augment,
                    settings.loader.shuffle, settings.loader.drop_last, settings.run.seed,
                    settings.run.steps}),
          sizing(size_loader(settings.loader, recipe, schedule.rows_in(0))),
          device(open_device(find_device(settings.loader.device))),
          tiers(settings.tiers, schedule, *device,
                {recipe.layout().varies_in_size() ? 0 : recipe.sample_bytes(), sizing.prefetch_bytes}),
          warnings(tiers.warnings()),
          prefetcher(recipe, schedule, tiers, *device, {sizing.workers, sizing.depth, end_epoch}) {}

    Batch to_batch(BatchJob& job) const {
        Batch::Parts parts{.keys = std::move(job.keys)};
        for (std::size_t field = 0; field < job.outputs.size(); ++field) {
            const Recipe::Output& output = recipe.outputs()[field];
            device->hand_over(job.outputs[field]);
            parts.tensors.push_back(
                tensor_over(std::move(job.outputs[field]),
                            {output.row.dtype, output.row.shape.stacked(std::ssize(parts.keys))},
                            torch_device(device->info())));
            parts.names.push_back(output.name);
        }
        return Batch(std::move(parts), std::move(job.trace));
    }

    const Recipe recipe;
    const Schedule schedule;
    const LoaderSizing sizing;
    const std::shared_ptr<Device> device;
    Tiers tiers;
    std::vector<std::string> warnings;
    std::function<bool()> give_up;
    std::uint64_t ranges_given = 0;
    Prefetcher prefetcher;  // last, so that its threads stop first
};

DataLoader::Builder DataLoader::from_dataset(std::shared_ptr<const DataSet> data) {
    Builder builder;
    builder.data_ = std::move(data);
    return builder;
}

DataLoader::Builder DataLoader::from_reader(std::shared_ptr<const SampleReader> reader) {
    Builder builder;
    builder.reader_ = std::move(reader);
    return builder;
}

DataLoader::Builder DataLoader::from_pipeline(const Pipeline& pipeline) {
    Builder builder = from_reader(open_source(pipeline.source));
    builder.settings_ = pipeline;
    builder.end_epoch_ = pipeline.run.epochs;
    return builder;
}

Recipe DataLoader::Builder::recipe() const {
    return {data_ ? reader_of(data_, names_) : reader_, settings_.transform, settings_.source.on_error};
}

DataLoader DataLoader::Builder::build() const {
    auto engine = std::make_unique<Engine>(recipe(), settings_, end_epoch_);
    engine->give_up = give_up_;
    if (settings_.loader.mode == LoaderMode::Resident) {
        const Tier nearest = engine->device->has_own_memory() ? Tier::Vram : Tier::Ram;
        require_resident(engine->recipe, nearest, engine->tiers.budgets()[nearest]);
    }
    if (settings_.loader.device == "auto") {
        if (std::string warning = idle_card_warning(); !warning.empty())
            engine->warnings.push_back(std::move(warning));
    }
    return DataLoader(std::move(engine));
}

DataLoader::DataLoader(std::unique_ptr<Engine> engine) : engine_(std::move(engine)) {}
DataLoader::DataLoader(DataLoader&&) noexcept = default;
DataLoader& DataLoader::operator=(DataLoader&&) noexcept = default;
DataLoader::~DataLoader() = default;

const Recipe& DataLoader::recipe() const noexcept {
    return engine_->recipe;
}
const Schedule& DataLoader::schedule() const noexcept {
    return engine_->schedule;
}
Device& DataLoader::device() const noexcept {
    return *engine_->device;
}
std::int64_t DataLoader::workers() const noexcept {
    return engine_->sizing.workers;
}
std::int64_t DataLoader::prefetch() const noexcept {
    return engine_->sizing.depth;
}
const PerTier<std::int64_t>& DataLoader::budgets() const noexcept {
    return engine_->tiers.budgets();
}
const std::vector<std::string>& DataLoader::warnings() const noexcept {
    return engine_->warnings;
}

DataLoader::Epoch DataLoader::epoch(std::uint64_t epoch, std::int64_t first_step) {
    const std::int64_t steps = schedule().steps();
    if (first_step < 0 || first_step > steps) {
        throw ConfigError(fmt::format("cannot start at step {}: an epoch has {}", first_step,
                                      format_counted(steps, "step")));
    }
    if (first_step < steps) engine_->prefetcher.seek(epoch, first_step);
    return {*engine_, steps - first_step};
}

DataLoader::Epoch::Epoch(Engine& engine, std::int64_t steps)
    : engine_(engine), number_(++engine.ranges_given), steps_left_(steps) {}

DataLoader::Epoch::~Epoch() {
    if (steps_left_ > 0 && number_ == engine_.ranges_given) engine_.prefetcher.cancel();
}

std::optional<Batch> DataLoader::Epoch::next() {
    if (steps_left_ == 0) return std::nullopt;
    if (number_ != engine_.ranges_given)
        throw std::logic_error("a later call to epoch() has replaced this range");

    // The range is over if the batch throws or is given up on.
    const std::int64_t steps = std::exchange(steps_left_, 0);
    const std::unique_ptr<BatchJob> job = engine_.prefetcher.take(engine_.give_up);
    if (!job) {
        engine_.prefetcher.cancel();
        return std::nullopt;
    }
    steps_left_ = steps - 1;
    return engine_.to_batch(*job);
}

DataLoader::Epoch::Iterator& DataLoader::Epoch::Iterator::operator++() {
    // Released first, so that its memory can serve the batch that is requested next.
    epoch_->current_ = {};
    if (std::optional<Batch> batch = epoch_->next()) {
        epoch_->current_ = std::move(*batch);
    } else {
        epoch_ = nullptr;
    }
    return *this;
}

}  // namespace feedscope
