#include "feedscope/run/workload.h"

#include <ATen/Parallel.h>
#include <ATen/ops/_fused_adam.h>
#include <ATen/ops/cross_entropy_loss.h>
#include <ATen/ops/isfinite.h>
#include <ATen/ops/zeros.h>
#include <ATen/ops/zeros_like.h>
#include <c10/core/GradMode.h>
#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "feedscope/base/error.h"
#include "feedscope/base/machine.h"
#include "feedscope/run/models.h"
#include "feedscope/tensor/tensors.h"

namespace feedscope {
namespace {

// Stands in for a step of known length; `none` is one of no length.
class FixedWorkload final : public Workload {
public:
    FixedWorkload(double step_ms, const RunControl& control)
        : length_(static_cast<Nanoseconds>(step_ms * 1e6)), control_(control) {}

    at::Tensor step(const Batch& /*batch*/) override {
        constexpr Nanoseconds kLongestSleep = 50'000'000;
        const Nanoseconds end = now() + length_;
        for (Nanoseconds left = length_; left > 0 && !control_.stopped(); left = end - now()) {
            std::this_thread::sleep_for(std::chrono::nanoseconds(std::min(left, kLongestSleep)));
        }
        return {};
    }

private:
    Nanoseconds length_;
    const RunControl& control_;
};

// Cross-entropy against `label`, optimised by Adam.
class Classifier final : public Workload {
public:
    Classifier(const Pipeline& pipeline, const Recipe& recipe, at::Device device)
        : field_(recipe.main_field()),
          learning_rate_(pipeline.workload.learning_rate),
          updates_(at::zeros({}, device)) {
        LayerFactory factory(ExperimentSeed::from_master(pipeline.run.seed).weight_init, device);
        model_ = make_model(pipeline.workload.kind, recipe.outputs()[field_].row.shape,
                            recipe.reader().class_count(), factory);
        parameters_ = factory.parameters();
        for (const at::Tensor& parameter : parameters_) {
            means_.push_back(at::zeros_like(parameter));
            variances_.push_back(at::zeros_like(parameter));
        }
    }

    at::Tensor step(const Batch& batch) override {
        at::Tensor loss = backpropagate(batch[field_], batch["label"]);
        update(at::isfinite(loss).to(at::kFloat));
        return loss;
    }

    void rehearse(const Shape& batch) {
        const at::Device device = updates_.device();
        backpropagate(at::zeros(batch.dims(), device),
                      at::zeros({batch[0]}, at::TensorOptions(device).dtype(at::kLong)))
            .item();
    }

private:
    at::Tensor backpropagate(const at::Tensor& rows, const at::Tensor& labels) {
        for (const at::Tensor& parameter : parameters_) parameter.mutable_grad().reset();
        const at::Tensor input =
            rows.scalar_type() == at::kByte ? rows.to(at::kFloat).div_(255) : rows.to(at::kFloat);
        const at::Tensor loss = at::cross_entropy_loss(model_(input), labels);
        loss.backward();
        return loss.detach();
    }

    // `is_finite` is 1 or 0 on the device, where the kernel decides whether to skip.
    void update(const at::Tensor& is_finite) {
        constexpr double kMeanDecay = 0.9;
        constexpr double kVarianceDecay = 0.999;
        constexpr double kEpsilon = 1e-8;
        const c10::NoGradGuard no_gradients;
        std::vector<at::Tensor> gradients;
        gradients.reserve(parameters_.size());
        for (const at::Tensor& parameter : parameters_) gradients.push_back(parameter.grad());
        updates_.add_(is_finite);
        at::_fused_adam_(parameters_, gradients, means_, variances_, {},
                         std::vector(parameters_.size(), updates_), learning_rate_, kMeanDecay,
                         kVarianceDecay, 0, kEpsilon, false, false, {}, is_finite.neg().add_(1));
    }

    std::size_t field_;
    double learning_rate_;
    Layer model_;
    std::vector<at::Tensor> parameters_;
    std::vector<at::Tensor> means_;
    std::vector<at::Tensor> variances_;
    at::Tensor updates_;
};

}  // namespace

std::unique_ptr<Workload> make_workload(const Pipeline& pipeline, const Recipe& recipe,
                                        const DeviceInfo& device, const RunControl& control) {
    // LibTorch counts the host's cores, even in a container that may use two.
    at::set_num_threads(std::min(at::get_num_threads(), usable_cpus()));

    const std::string& kind = pipeline.workload.kind;
    if (kind == "none" || kind == "fixed")
        return std::make_unique<FixedWorkload>(kind == "fixed" ? pipeline.workload.step_ms : 0, control);
    if (recipe.reader().class_count() == 0) {
        throw ConfigError(fmt::format(
            "the {} workload needs labels, and {} has none; pictures get theirs from one subfolder per "
            "class, and the workloads \"none\" and \"fixed\" need no labels",
            kind, pipeline.source.path.string()));
    }
    auto classifier = std::make_unique<Classifier>(pipeline, recipe, torch_device(device));
    if (device.kind == DeviceKind::Cuda) {
        const std::int64_t picks =
            recipe.reader().size() * std::max<std::int64_t>(pipeline.loader.augment, 1);
        classifier->rehearse(recipe.outputs()[recipe.main_field()].row.shape.stacked(
            std::min(pipeline.loader.batch_size, picks)));
    }
    return classifier;
}

}  // namespace feedscope
