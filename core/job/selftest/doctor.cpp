#include "feedscope/selftest/doctor.h"

#include <fmt/format.h>

#include <cmath>

#include "feedscope/base/error.h"
#include "feedscope/base/explain.h"
#include "feedscope/run/loop_model.h"
#include "feedscope/selftest/reference_check.h"

namespace feedscope {
namespace {

std::string check_loader(const DeviceInfo& device) {
    // Each tier has room for about a sixth of the pictures, so all of them serve and evict.
    constexpr Budget kBudget = Budget::bytes(512 * kKiB);
    PerTier<std::int64_t> served;
    for (const std::vector<StepSettings>& steps : chains_to_try()) {
        ArrayLoader loader(
            {noise_pictures(96, 60, steps),
             {.loader =
                  {.batch_size = 20, .drop_last = false, .augment = 2, .workers = 3, .device = device.name},
              .tiers = {.vram = kBudget, .ram = kBudget, .disk = kBudget},
              .transform = steps},
             2});
        for (const int epoch : {0, 1}) {
            for (ArrayLoader::Epoch batches = loader.epoch(epoch); const auto batch = batches.next();) {
                require_equal(*batch, loader.device(), reference_rows(loader.recipe(), batch->keys));
                for (const PickTrace& pick : batch->trace.picks) ++served[pick.served];
            }
        }
    }
    if (device.kind != DeviceKind::Cpu && served[Tier::Vram] == 0)
        throw DeviceError("the VRAM pool served no sample");
    return fmt::format("{} equal the reference byte for byte (VRAM {}, RAM {}, disk {}, source {})",
                       format_counted(served.sum(), "sample"), served[Tier::Vram], served[Tier::Ram],
                       served[Tier::Disk], served[Tier::Source]);
}

std::vector<double> train_briefly(const DeviceInfo& device) {
    Pipeline pipeline;
    pipeline.source = {.kind = "synthetic", .samples = 1024, .shape = {3, 16, 16}};
    pipeline.loader.device = device.name;
    pipeline.tiers.disk = {};
    pipeline.workload.kind = "cnn";
    pipeline.workload.dropout = 0;  // each device draws its own
    LoaderParts parts = LoaderParts::of(pipeline);
    const RunControl control;
    Recipe recipe = parts.recipe();
    const std::unique_ptr<LoopModel> model = make_loop_model(parts, recipe, control);
    ArrayLoader loader(parts, std::move(recipe));
    std::vector<double> losses;
    for (ArrayLoader::Epoch batches = loader.epoch(0); auto batch = batches.next();) {
        const std::unique_ptr<ModelStep> step = model->step(*batch, {});
        loader.device().mark(Stream::Compute)->wait();
        losses.push_back(step->loss().value());
    }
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

std::vector<DeviceCheck> examine_device(const DeviceInfo& device, bool trains) {
    std::vector checks{attempt("loader", check_loader, device)};
    if (trains) checks.push_back(attempt("training", check_training, device));
    return checks;
}

}  // namespace feedscope
