#include "feedscope/job/stress_case.h"

#include <ATen/ops/empty.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "feedscope/job/reference_check.h"
#include "feedscope/pipeline/schema.h"

namespace feedscope {
namespace {

std::int64_t between(Rng& rng, std::int64_t least, std::int64_t most) {
    return least + static_cast<std::int64_t>(rng.below(most - least + 1));
}

at::Tensor noise(Rng rng, std::int64_t length) {
    at::Tensor values = at::empty({length}, at::kFloat);
    std::generate_n(values.mutable_data_ptr<float>(), length, [&] { return rng.f32(); });
    return values;
}

class NoiseRows final : public DataSet {
public:
    NoiseRows(std::int64_t count, std::int64_t length) : count_(count), length_(length) {}

    std::int64_t size() const override { return count_; }
    SourceIdentity identity() const override { return {"noise rows"}; }
    std::vector<at::Tensor> get(std::int64_t index) const override {
        return {noise(Rng(index), length_), at::empty({}, at::kShort).fill_(index % 1000)};
    }

private:
    std::int64_t count_;
    std::int64_t length_;
};

// Hides that its rows come from a DataSet, so that the loader treats it as a user's own.
class NoiseBatches final : public BatchDataSet {
public:
    explicit NoiseBatches(std::shared_ptr<const DataSet> rows) : rows_(batch_dataset_from(std::move(rows))) {}

    std::int64_t size() const override { return rows_->size(); }
    std::vector<at::Tensor> get_batch(std::span<const std::int64_t> indices) const override {
        return rows_->get_batch(indices);
    }

private:
    std::shared_ptr<const BatchDataSet> rows_;
};

// Draws with replacement, so it cannot say where a pick comes.
class ReplacingSampler final : public Sampler {
public:
    explicit ReplacingSampler(std::int64_t picks) : picks_(picks) {}

    std::int64_t size() const noexcept override { return picks_; }
    std::int64_t pick_at(std::uint64_t epoch, std::int64_t position) const override {
        return static_cast<std::int64_t>(PickKey{position, 0, epoch}.rng().below(picks_));
    }

private:
    std::int64_t picks_;
};

// Whole numbers, so that every device adds them alike.
std::vector<at::Tensor> add_keyed_offsets(std::vector<at::Tensor> rows, std::span<const PickKey> keys) {
    for (std::int64_t row = 0; row < std::ssize(keys); ++row)
        rows[0][row].add_(static_cast<int>(keys[row].rng().below(9)));
    return rows;
}

// One of the chains to try, with some of its steps off. Adds the others' names to `description`.
std::vector<StepSettings> draw_steps(Rng& rng, std::string& description) {
    const std::vector<std::vector<StepSettings>> chains = chains_to_try();
    std::vector<StepSettings> steps = chains[rng.below(chains.size())];
    for (StepSettings& step : steps) {
        // Others rely on these for their input's size and type.
        const bool is_needed = step.parameters.contains("size") || step.op == "normalize";
        step.enabled = is_needed || rng.bernoulli(0.7);
        if (step.enabled) description += " " + step.op;
    }
    return steps;
}

DataLoader::Builder draw_data(Rng& rng, std::int64_t samples, Pipeline& settings, std::string& description) {
    const std::int64_t kind = between(rng, 0, 3);
    if (kind < 2) {
        description = fmt::format("{} pictures through", samples);
        settings.transform = draw_steps(rng, description);
        return DataLoader::from_reader(noise_pictures(samples, 50));
    }
    const std::int64_t length = between(rng, 1, 4000);
    description =
        fmt::format("{} rows of {} from a {}", samples, length, kind == 2 ? "DataSet" : "BatchDataSet");
    const auto rows = std::make_shared<NoiseRows>(samples, length);
    return kind == 2 ? DataLoader::from_dataset(rows)
                     : DataLoader::from_batch_dataset(std::make_shared<NoiseBatches>(rows));
}

LoaderSettings draw_loader_settings(Rng& rng, std::int64_t samples) {
    LoaderSettings loader{.batch_size = between(rng, 1, 24),
                          .shuffle = rng.bernoulli(0.75),
                          .drop_last = rng.bernoulli(0.5),
                          .augment = between(rng, 0, 3),
                          .workers = between(rng, 1, 6),
                          .prefetch = between(rng, 1, 6),
                          .mode = static_cast<LoaderMode>(rng.below(3))};
    const std::int64_t picks = samples * loader.views();
    loader.world_size = rng.bernoulli(0.3) ? between(rng, 1, std::min<std::int64_t>(picks, 4)) : 1;
    loader.rank = between(rng, 0, loader.world_size - 1);
    if (picks / loader.world_size < loader.batch_size) loader.drop_last = false;
    return loader;
}

// From none, through so little that slots change hands while batches are in flight, to room for all.
TierSettings draw_tiers(Rng& rng, std::int64_t data_bytes, LoaderMode mode) {
    const Budget ample = Budget::bytes(5 * data_bytes);
    const auto budget = [&] {
        return std::array{Budget(), Budget::bytes(data_bytes / 16), Budget::bytes(data_bytes / 3),
                          ample}[rng.below(4)];
    };
    TierSettings tiers{
        .vram = budget(), .ram = budget(), .disk = budget(), .policy = static_cast<Policy>(rng.below(3))};
    if (mode == LoaderMode::Resident) tiers.vram = tiers.ram = ample;
    return tiers;
}

}  // namespace

StressCase draw_stress_case(Rng& rng, const StressRequest& request, const DeviceInfo& device,
                            const std::filesystem::path& stage_folder) {
    const std::int64_t samples = between(rng, request.fewest_samples, request.most_samples);
    Pipeline settings{.loader = draw_loader_settings(rng, samples),
                      .run = {.seed = rng.below(3) == 0 ? 0 : rng.next_u64()}};
    settings.loader.device = device.name;
    std::string data;
    DataLoader::Builder builder = draw_data(rng, samples, settings, data);
    Recipe plain = builder.settings(settings).recipe();
    settings.tiers = draw_tiers(rng, samples * plain.sample_bytes(), settings.loader.mode);
    if (rng.bernoulli(0.4)) settings.tiers.disk_dir = stage_folder;
    builder.settings(settings);
    if (request.open_device) builder.device(request.open_device(device));

    const LoaderSettings& loader = settings.loader;
    const std::int64_t picks = samples * loader.views();
    std::shared_ptr<const Sampler> order = std::make_shared<SequentialSampler>(picks);
    if (loader.shuffle)
        order = std::make_shared<RandomSampler>(picks,
                                                ExperimentSeed::from_master(settings.run.seed).data_shuffle);
    const bool replaces = rng.bernoulli(0.2);
    if (replaces) builder.sampler(order = std::make_shared<ReplacingSampler>(picks));
    const Transform transform = rng.bernoulli(0.3) ? add_keyed_offsets : Transform();
    builder.transform(transform);

    const TierSettings& tiers = settings.tiers;
    std::string description = fmt::format(
        "{} on {}; batch_size {}, shuffle {}, drop_last {}, augment {}, workers {}, prefetch {}, mode {}, "
        "rank {} of {}; vram {}, ram {}, disk {}{}, policy {}{}{}",
        data, device.name, loader.batch_size, loader.shuffle, loader.drops_last(), loader.augment,
        loader.workers.value_or(0), loader.prefetch.value_or(0), name_of(loader.mode), loader.rank,
        loader.world_size, tiers.vram.to_string(), tiers.ram.to_string(), tiers.disk.to_string(),
        tiers.disk_dir.empty() ? "" : " (kept)", name_of(tiers.policy),
        replaces ? "; a sampler with replacement" : "", transform ? "; a transform" : "");
    return {builder, std::move(plain), order, transform, std::move(description)};
}

std::vector<std::vector<PickKey>> StressCase::steps_of(std::uint64_t epoch) const {
    const LoaderSettings& loader = builder.settings().loader;
    const std::int64_t end =
        order->size() - (loader.drops_last() ? order->size() % (loader.batch_size * loader.world_size) : 0);
    std::vector<std::vector<PickKey>> steps;
    for (std::int64_t position = loader.rank; position < end; position += loader.world_size) {
        if (steps.empty() || std::ssize(steps.back()) == loader.batch_size) steps.emplace_back();
        steps.back().push_back(PickKey::from_pick(order->pick_at(epoch, position), loader.augment, epoch,
                                                  builder.settings().run.seed));
    }
    return steps;
}

}  // namespace feedscope
