#include "feedscope/loader/data_loader.h"

#include <ATen/ops/zeros.h>
#include <fmt/format.h>

#include <stdexcept>

#include "feedscope/base/error.h"
#include "feedscope/loader/data_set_reader.h"
#include "feedscope/loader/loader_engine.h"
#include "feedscope/source/open_source.h"
#include "feedscope/tensor/tensors.h"

namespace feedscope {
namespace {

// From the next run on, it would shift the numbers of the classes after it.
void refuse_stage_among_classes(const Pipeline& settings, const SampleReader& reader) {
    const std::filesystem::path& folder = settings.tiers.disk_dir;
    const std::string inside = folder.lexically_relative(settings.source.path).string();
    if (!reader.layout().varies_in_size() || !reader.layout().find("label") || inside.empty() ||
        inside.starts_with('.'))
        return;
    if (inside.find('/') != std::string::npos && exists(folder.parent_path())) return;
    throw ConfigError(
        fmt::format("tiers.disk_dir is {}, which would count as a class of the pictures beside it; choose a "
                    "folder elsewhere, or start its name with a dot",
                    folder.string()));
}

}  // namespace

DataLoader::Builder DataLoader::from_dataset(std::shared_ptr<const DataSet> data) {
    return Builder({.data = std::move(data)});
}

DataLoader::Builder DataLoader::from_batch_dataset(std::shared_ptr<const BatchDataSet> data) {
    return Builder({.batch_data = std::move(data)});
}

DataLoader::Builder DataLoader::from_reader(std::shared_ptr<const SampleReader> reader) {
    return Builder({.reader = std::move(reader)});
}

DataLoader::Builder DataLoader::from_pipeline(const Pipeline& pipeline) {
    return from_reader(open_source(pipeline.source)).settings(pipeline);
}

DeviceInfo DataLoader::Builder::device_info() const {
    return parts_.device ? parts_.device->info() : device_for(parts_.settings.loader);
}

Recipe DataLoader::Builder::recipe() const {
    const Pipeline& settings = parts_.settings;
    std::shared_ptr<const SampleReader> reader = parts_.reader;
    if (parts_.data) reader = reader_of(parts_.data, parts_.names);
    if (parts_.batch_data) reader = reader_of(parts_.batch_data, parts_.names);
    if (!reader) throw ConfigError("expected a dataset, found a null pointer");
    const TierSettings& tiers = settings.tiers;
    if (!tiers.disk.is_off() && !tiers.disk_dir.empty() && !reader->identity().name.empty()) {
        refuse_stage_among_classes(settings, *reader);
        reader = std::make_shared<StagedSource>(reader, KeptStage::Options{tiers.disk_dir, tiers.disk});
    }
    return {reader,
            settings.transform,
            settings.source.on_error,
            {settings.loader.output_dtype, settings.loader.channels_last, settings.loader.batch_size == 1}};
}

Batch DataLoader::Builder::example(const Recipe& recipe) const {
    Batch::Parts parts{.keys = {{.seed = parts_.settings.run.seed}}};
    const at::TensorOptions options(torch_device(device_info()));
    for (const Recipe::Output& output : recipe.outputs()) {
        parts.tensors.push_back(
            at::zeros(output.row.shape.stacked(1).dims(), options.dtype(scalar_type(output.row.dtype))));
        parts.names.push_back(output.name);
    }
    if (parts_.transform) apply_transform(parts_.transform, parts);
    return Batch(std::move(parts));
}

DataLoader DataLoader::Builder::build(Recipe recipe) const {
    return DataLoader(std::make_unique<Engine>(std::move(recipe), parts_));
}

DataLoader::DataLoader(std::unique_ptr<Engine> engine) : engine_(std::move(engine)) {}
DataLoader::DataLoader(DataLoader&&) noexcept = default;
DataLoader& DataLoader::operator=(DataLoader&&) noexcept = default;
DataLoader::~DataLoader() = default;

const Recipe& DataLoader::recipe() const noexcept {
    return engine_->recipe_;
}
const Schedule& DataLoader::schedule() const noexcept {
    return engine_->schedule_;
}
Device& DataLoader::device() const noexcept {
    return *engine_->device_;
}
bool DataLoader::has_transform() const noexcept {
    return engine_->finisher_.has_transform();
}
LoaderMode DataLoader::mode() const noexcept {
    return engine_->mode_.mode;
}
const std::string& DataLoader::mode_reason() const noexcept {
    return engine_->mode_.reason;
}
std::int64_t DataLoader::workers() const noexcept {
    return engine_->sizing_.pacer.workers();
}
std::int64_t DataLoader::prefetch() const noexcept {
    return engine_->sizing_.pacer.depth();
}
const std::vector<std::string>& DataLoader::warnings() const noexcept {
    return engine_->setup_.warnings;
}
const std::vector<Decision>& DataLoader::decisions() const noexcept {
    return engine_->setup_.decisions;
}

PerTier<std::int64_t> DataLoader::budgets() const noexcept {
    PerTier<std::int64_t> budgets = engine_->tiers_.budgets();
    if (engine_->staged_ != nullptr) budgets[Tier::Disk] = engine_->staged_->stage().budget();
    return budgets;
}

PerTier<std::int64_t> DataLoader::available() const noexcept {
    return engine_->tiers_.available();
}

std::vector<std::int64_t> DataLoader::reads_begun_before(Nanoseconds time) const {
    return engine_->prefetcher_.reads_begun_before(time);
}

void DataLoader::release_vram() {
    engine_->release_vram();
}

std::optional<DeviceLoad> DataLoader::look_at_card() {
    try {
        return device().info().kind == DeviceKind::Cuda ? std::optional(engine_->load_of_card())
                                                        : std::nullopt;
    } catch (const DeviceError&) {
        return std::nullopt;
    }
}

void DataLoader::forget_samples() {
    engine_->prefetcher_.forget_samples();
    engine_->tiers_.empty_all();
}

void DataLoader::halt() {
    engine_->prefetcher_.halt();
}

bool DataLoader::settles_within(std::chrono::milliseconds patience) {
    return engine_->prefetcher_.settles_within(patience);
}

Findings DataLoader::take_last_findings() {
    Findings findings = engine_->prefetcher_.take_undelivered();
    std::erase_if(findings.violations, [](const Violation& violation) { return !violation.was_healed(); });
    findings.take_from(engine_->pending_);
    return findings;
}

bool DataLoader::make_room() {
    return engine_->make_room();
}

DataLoader::Epoch DataLoader::epoch(std::uint64_t epoch, std::int64_t first_step) {
    const std::int64_t steps = schedule().steps();
    if (first_step < 0 || first_step > steps) {
        throw ConfigError(fmt::format("cannot start at step {}: an epoch has {}", first_step,
                                      format_counted(steps, "step")));
    }
    if (first_step < steps) engine_->prefetcher_.seek(epoch, first_step);
    return {*engine_, epoch, first_step};
}

DataLoader::Epoch::Epoch(Engine& engine, std::uint64_t epoch, std::int64_t first_step)
    : engine_(engine), number_(++engine.ranges_given_), epoch_(epoch), step_(first_step) {}

DataLoader::Epoch::~Epoch() {
    if (number_ == engine_.ranges_given_) leave();
}

void DataLoader::Epoch::leave() {
    const std::int64_t end = engine_.schedule_.steps();
    if (std::exchange(step_, end) < end) engine_.prefetcher_.leave();
}

std::optional<Batch> DataLoader::Epoch::next() {
    if (step_ == engine_.schedule_.steps()) return std::nullopt;
    if (number_ != engine_.ranges_given_)
        throw std::logic_error("a later call to epoch() has replaced this range");

    // The range is over if the batch throws or is given up on.
    try {
        if (std::optional<Batch> batch = engine_.take(epoch_, step_)) {
            ++step_;
            return batch;
        }
    } catch (...) {
        leave();
        throw;
    }
    leave();
    return std::nullopt;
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
