#include "feedscope/job/doctor.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "feedscope/base/error.h"
#include "feedscope/loader/data_loader.h"
#include "feedscope/run/explain.h"
#include "feedscope/run/workload.h"
#include "feedscope/tensor/tensors.h"

namespace feedscope {
namespace {

// Noise of mixed sizes, where any wrong tap or offset shows.
class NoisePictures final : public SampleReader {
public:
    std::int64_t size() const noexcept override { return 96; }
    const SampleLayout& layout() const noexcept override { return layout_; }
    std::string origin(std::int64_t index) const override { return fmt::format("noise[{}]", index); }

    Extent extent(std::int64_t index) const override {
        Rng rng(index);
        return {static_cast<std::int32_t>(60 + rng.below(60)), static_cast<std::int32_t>(60 + rng.below(60))};
    }

    void read(std::int64_t index, SampleBuffer& buffer) const override {
        buffer.extent = extent(index);
        buffer.decode_time = 0;
        const std::int64_t bytes = layout_.bytes_at(buffer.extent);
        Rng rng(index);
        std::generate_n(buffer.reserve(bytes), bytes, [&] { return static_cast<std::byte>(rng.next_u64()); });
    }

private:
    SampleLayout layout_{{{"image", {Dtype::UInt8, {3}}, true}, {"tag", {Dtype::Int64, {}}}}};
};

std::vector<std::vector<StepSettings>> chains_to_try() {
    const StepSettings flip{"horizontal_flip"};
    const StepSettings normalize{"normalize",
                                 {{"mean", {0.485, 0.456, 0.406}}, {"std", {0.229, 0.224, 0.225}}}};
    const StepSettings resized_crop{"random_resized_crop", {{"size", {47, 64}}}};
    return {{resized_crop, flip, normalize},
            {{"random_crop", {{"size", {57}}, {"padding", {4}}}}, flip},
            {{"resize", {{"size", {23}}}}, {"center_crop", {{"size", {25}}}}, normalize, resized_crop}};
}

void compare_with_reference(const Recipe& recipe, const Batch& batch) {
    SampleBuffer sample;
    for (std::size_t field = 0; field < batch.size(); ++field) {
        const at::Tensor rows = batch[field].cpu();
        for (std::int64_t row = 0; row < rows.size(0); ++row) {
            const PickKey& key = batch.keys()[row];
            recipe.reader().read(key.sample, sample);
            const std::vector<std::byte> expected = recipe.outputs()[field].chain.reference(
                key, sample.extent, sample.bytes.data() + recipe.layout().offset_of(field, sample.extent));
            const auto differing = std::mismatch(expected.begin(), expected.end(), bytes_of(rows[row])).first;
            if (differing == expected.end()) continue;
            throw DeviceError(fmt::format(
                "{} of key {}, served from {}, differs from the reference at byte {}", batch.names()[field],
                key.to_string(), title_of(batch.trace().picks[row].served), differing - expected.begin()));
        }
    }
}

std::string check_loader(const DeviceInfo& device) {
    // Each tier has room for about a fifth of the pictures, so all of them serve and evict.
    constexpr Budget kBudget = Budget::bytes(512 * kKiB);
    PerTier<std::int64_t> served;
    for (const std::vector<StepSettings>& steps : chains_to_try()) {
        DataLoader loader = DataLoader::from_reader(std::make_shared<NoisePictures>())
                                .device(device.name)
                                .steps(steps)
                                .batch_size(20)
                                .drop_last(false)
                                .augment(2)
                                .workers(3)
                                .vram(kBudget)
                                .ram(kBudget)
                                .disk(kBudget)
                                .end_epoch(2)
                                .build();
        for (const int epoch : {0, 1}) {
            for (const Batch& batch : loader.epoch(epoch)) {
                compare_with_reference(loader.recipe(), batch);
                for (const PickTrace& pick : batch.trace().picks) ++served[pick.served];
            }
        }
    }
    if (device.kind != DeviceKind::Cpu && served[Tier::Vram] == 0)
        throw DeviceError("the VRAM pool served no pick");
    return fmt::format("{} equal the reference byte for byte (VRAM {}, RAM {}, disk {}, source {})",
                       format_counted(served.sum(), "pick"), served[Tier::Vram], served[Tier::Ram],
                       served[Tier::Disk], served[Tier::Source]);
}

std::vector<double> train_briefly(const DeviceInfo& device) {
    Pipeline pipeline;
    pipeline.source = {.kind = "synthetic", .samples = 1024, .shape = {3, 16, 16}};
    pipeline.loader.device = device.name;
    pipeline.tiers.disk = {};
    pipeline.workload.kind = "cnn";
    const DataLoader::Builder builder = DataLoader::from_pipeline(pipeline);
    const RunControl control;
    const std::unique_ptr<Workload> workload = make_workload(pipeline, builder.recipe(), device, control);
    DataLoader loader = builder.build();
    std::vector<double> losses;
    for (const Batch& batch : loader.epoch(0)) losses.push_back(workload->step(batch).item<double>());
    return losses;
}

std::string check_training(const DeviceInfo& device) {
    // cuDNN convolves in TF32, and the difference grows with each update.
    constexpr double kTolerance = 0.05;
    const std::vector<double> losses = train_briefly(device);
    std::string course = fmt::format("a cnn's loss went from {:.3f} to {:.3f} in {} steps", losses.front(),
                                     losses.back(), losses.size());
    if (!(losses.back() < losses.front())) throw DeviceError(course);
    if (device.kind == DeviceKind::Cpu) return course;

    const std::vector<double> expected = train_briefly(find_device("cpu"));
    for (std::size_t step = 0; step < losses.size(); ++step) {
        if (std::abs(losses[step] - expected[step]) <= kTolerance) continue;
        throw DeviceError(fmt::format("the loss at step {} is {}, and the CPU's is {}", step, losses[step],
                                      expected[step]));
    }
    return fmt::format("{}, within {} of the CPU's at each", course, kTolerance);
}

DeviceCheck attempt(const char* name, std::string (*check)(const DeviceInfo&), const DeviceInfo& device) {
    try {
        return {name, true, check(device)};
    } catch (const std::exception& error) {
        return {name, false, explain(error)};
    }
}

}  // namespace

std::vector<DeviceCheck> examine_device(const DeviceInfo& device) {
    return {attempt("loader", check_loader, device), attempt("training", check_training, device)};
}

}  // namespace feedscope
