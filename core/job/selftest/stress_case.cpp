#include "feedscope/selftest/stress_case.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "feedscope/dataset/array_reader.h"
#include "feedscope/pipeline/schema.h"
#include "feedscope/selftest/reference_check.h"

namespace feedscope {
namespace {

std::int64_t between(Rng& rng, std::int64_t least, std::int64_t most) {
    return least + static_cast<std::int64_t>(rng.below(most - least + 1));
}

class NoiseRows final : public ArrayData {
public:
    NoiseRows(std::int64_t count, std::int64_t length, bool by_batch)
        : count_(count), length_(length), by_batch_(by_batch) {}

    std::int64_t size() const override { return count_; }
    bool reads_by_batch() const override { return by_batch_; }
    SourceIdentity identity() const override { return {by_batch_ ? "" : "noise rows"}; }

    std::vector<StridedArray> get(std::span<const std::int64_t> indices) const override {
        const StridedArray values = StridedArray::on_host({Dtype::Float32, {std::ssize(indices), length_}});
        const StridedArray tags = StridedArray::on_host({Dtype::Int16, {std::ssize(indices)}});
        auto* value = reinterpret_cast<float*>(values.memory.get());
        auto* tag = reinterpret_cast<std::int16_t*>(tags.memory.get());
        for (const std::int64_t index : indices) {
            value = std::generate_n(value, length_, [rng = Rng(index)]() mutable { return rng.f32(); });
            *tag++ = static_cast<std::int16_t>(index % 1000);
        }
        return by_batch_ ? std::vector{values, tags} : std::vector{values.row(0), tags.row(0)};
    }

private:
    std::int64_t count_;
    std::int64_t length_;
    bool by_batch_;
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

// Adds a field of each key's draw. Where the host can reach the batch, it also writes those into it, which no
// tier may notice.
ArrayTransform keyed_draws(bool writes_in_place) {
    return [writes_in_place](std::vector<StridedArray> fields, std::span<const PickKey> keys) {
        const StridedArray draws = StridedArray::on_host({Dtype::UInt8, {std::ssize(keys)}});
        for (std::int64_t row = 0; row < std::ssize(keys); ++row) {
            const std::byte draw = *draws.row(row).memory =
                static_cast<std::byte>(keys[row].rng().below(256));
            if (writes_in_place) *fields[0].row(row).memory ^= draw;
        }
        fields.push_back(draws);
        return fields;
    };
}

// One of the chains to try, with some of its steps off. Adds the others' names to `description`.
std::vector<StepSettings> draw_transforms(Rng& rng, std::string& description) {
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

std::shared_ptr<const SampleReader> draw_data(Rng& rng, std::int64_t samples, Pipeline& settings,
                                              std::string& description) {
    const std::int64_t kind = between(rng, 0, 3);
    if (kind < 2) {
        description = fmt::format("{} pictures through", samples);
        settings.transform = draw_transforms(rng, description);
        return noise_pictures(samples, 50, settings.transform);
    }
    const std::int64_t length = between(rng, 1, 4000);
    description =
        fmt::format("{} rows of {} from a {}", samples, length, kind == 2 ? "dataset" : "dataset of batches");
    if (length % 2 == 0) {
        const double partner = length % 4 == 0 ? 0 : 1;
        settings.transform = {{"mixup", {{"num_classes", {1000}}, {"p", {0.8}}, {"partner", {partner}}}}};
        description += " through mixup";
    }
    return reader_of(std::make_shared<NoiseRows>(samples, length, kind == 3), {"data", "label"});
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
                            const std::filesystem::path& cache_folder) {
    const std::int64_t samples = between(rng, request.fewest_samples, request.most_samples);
    Pipeline settings{.loader = draw_loader_settings(rng, samples),
                      .run = {.seed = rng.below(3) == 0 ? 0 : rng.next_u64()}};
    settings.loader.device = device.name;
    std::string data;
    const std::shared_ptr<const SampleReader> reader = draw_data(rng, samples, settings, data);
    Recipe plain = LoaderParts{reader, settings}.recipe();
    settings.tiers = draw_tiers(rng, samples * plain.sample_bytes(), settings.loader.mode);
    if (rng.bernoulli(0.4)) settings.tiers.disk_dir = cache_folder;
    LoaderParts parts{reader, settings, settings.run.epochs};
    if (request.open_device) parts.device = request.open_device(device);

    const LoaderSettings& loader = settings.loader;
    const std::int64_t picks = samples * loader.views();
    std::shared_ptr<const Sampler> order = std::make_shared<SequentialSampler>(picks);
    if (loader.shuffle)
        order = std::make_shared<RandomSampler>(picks,
                                                ExperimentSeed::from_master(settings.run.seed).data_shuffle);
    const bool replaces = rng.bernoulli(0.2);
    if (replaces) parts.sampler = order = std::make_shared<ReplacingSampler>(picks);
    if (rng.bernoulli(0.3)) parts.transform = keyed_draws(device.kind != DeviceKind::Cuda);

    const TierSettings& tiers = settings.tiers;
    std::string description = fmt::format(
        "{} on {}; batch_size {}, shuffle {}, drop_last {}, augment {}, workers {}, prefetch {}, mode {}, "
        "rank {} of {}; vram {}, ram {}, disk {}{}, policy {}{}{}",
        data, device.name, loader.batch_size, loader.shuffle, loader.drops_last(), loader.augment,
        loader.workers.value_or(0), loader.prefetch.value_or(0), name_of(loader.mode), loader.rank,
        loader.world_size, tiers.vram.to_string(), tiers.ram.to_string(), tiers.disk.to_string(),
        tiers.disk_dir.empty() ? "" : " (kept)", name_of(tiers.policy),
        replaces ? "; a sampler with replacement" : "", parts.transform ? "; a transform" : "");
    return {parts, std::move(plain), order, std::move(description)};
}

std::vector<std::vector<PickKey>> StressCase::steps_of(std::uint64_t epoch) const {
    const LoaderSettings& loader = parts.settings.loader;
    const std::int64_t end =
        order->size() - (loader.drops_last() ? order->size() % (loader.batch_size * loader.world_size) : 0);
    std::vector<std::vector<PickKey>> steps;
    for (std::int64_t position = loader.rank; position < end; position += loader.world_size) {
        if (steps.empty() || std::ssize(steps.back()) == loader.batch_size) steps.emplace_back();
        steps.back().push_back(PickKey::from_pick(order->pick_at(epoch, position), loader.augment, epoch,
                                                  parts.settings.run.seed));
    }
    return steps;
}

}  // namespace feedscope
