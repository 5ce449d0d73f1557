// The built-in models, and the entry by which they are found.
#include <ATen/ops/_fused_adam.h>
#include <ATen/ops/cross_entropy_loss.h>
#include <ATen/ops/zeros.h>
#include <ATen/ops/zeros_like.h>
#include <c10/core/GradMode.h>

#include "feedscope/device/scan_share.h"
#include "feedscope/models/models.h"
#include "feedscope/models/workload_model.h"
#include "feedscope/run/built_in_models.h"
#include "feedscope/tensor/tensors.h"
#include "feedscope/tensor/torch_framework.h"
#include "feedscope/tensor/training_guard.h"

namespace feedscope {
namespace {

class Classifier final : public Workload {
public:
    Classifier(const ClassifierRequest& request, at::Device device)
        : field_(request.field),
          classes_(request.classes),
          learning_rate_(request.settings.learning_rate),
          updates_(at::zeros({}, device)) {
        LayerFactory factory(request.seeds, device);
        model_ = make_model(request.settings, request.row, classes_, factory);
        named_ = factory.parameters();
        for (const Parameter& parameter : named_) {
            parameters_.push_back(parameter.tensor);
            means_.push_back(at::zeros_like(parameter.tensor));
            variances_.push_back(at::zeros_like(parameter.tensor));
        }
    }

    std::vector<Parameter> parameters() const override { return named_; }
    std::int64_t classes(std::string_view field) const override { return field == "label" ? classes_ : 0; }

    at::Tensor step(const Batch& batch) override {
        at::Tensor labels = batch["label"];
        if (!labels.is_floating_point()) {
            // On a GPU, a label outside the range would end the process before a guard could name it.
            labels = labels.to(at::kLong).flatten();
            labels = labels.masked_fill(labels.lt(0).logical_or_(labels.ge(classes_)), ScanRow::kIgnoreIndex);
        }
        at::Tensor loss = backpropagate(batch[field_], labels);
        update(loss);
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

    void update(const at::Tensor& loss) {
        constexpr double kMeanDecay = 0.9;
        constexpr double kVarianceDecay = 0.999;
        constexpr double kEpsilon = 1e-8;
        const c10::NoGradGuard no_gradients;
        std::vector<at::Tensor> gradients;
        gradients.reserve(parameters_.size());
        for (const at::Tensor& parameter : parameters_) gradients.push_back(parameter.grad());
        // 1 or 0 on the device, where the kernel decides whether to skip.
        const at::Tensor skips =
            TrainingGuard::screen(gradients).any().logical_or_(loss.isfinite().logical_not_()).to(at::kFloat);
        updates_.add_(1).sub_(skips);
        at::_fused_adam_(parameters_, gradients, means_, variances_, {},
                         std::vector(parameters_.size(), updates_), learning_rate_, kMeanDecay,
                         kVarianceDecay, 0, kEpsilon, false, false, {}, skips);
    }

    std::size_t field_;
    std::int64_t classes_;
    double learning_rate_;
    Layer model_;
    std::vector<Parameter> named_;
    std::vector<at::Tensor> parameters_;
    std::vector<at::Tensor> means_;
    std::vector<at::Tensor> variances_;
    at::Tensor updates_;
};

std::unique_ptr<LoopModel> make_classifier(const ClassifierRequest& request) {
    keep_torch_to_usable_cores();
    const auto classifier = std::make_shared<Classifier>(request, torch_device(request.device));
    if (request.device.kind == DeviceKind::Cuda) classifier->rehearse(request.row.stacked(request.rows));
    return loop_model_of(classifier);
}

}  // namespace
}  // namespace feedscope

const feedscope::BuiltInModels* feedscope_built_in_models() {
    static const feedscope::BuiltInModels models{feedscope::torch_framework, feedscope::make_classifier};
    return &models;
}
