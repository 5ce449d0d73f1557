#include "feedscope/models/workload_model.h"

#include <ATen/Parallel.h>

#include "feedscope/base/machine.h"
#include "feedscope/loader/adapters.h"
#include "feedscope/tensor/tensors.h"
#include "feedscope/tensor/training_guard.h"

namespace feedscope {
namespace {

class ScreenedParameters {
public:
    explicit ScreenedParameters(std::vector<Parameter> named) : named_(std::move(named)) {
        std::vector<at::Tensor> tensors;
        tensors.reserve(named_.size());
        for (const Parameter& each : named_) tensors.push_back(each.tensor);
        if (!tensors.empty()) flags_ = copy_to_host_async(TrainingGuard::screen(tensors));
    }

    bool empty() const noexcept { return named_.empty(); }
    bool has_suspect() const { return !empty() && flags_.any().item<bool>(); }

    std::optional<Violation> first_bad(const char* context) const {
        for (std::size_t i = 0; i < named_.size(); ++i) {
            if (!static_cast<const bool*>(flags_.const_data_ptr())[i]) continue;
            if (auto violation = TrainingGuard::check(named_[i].tensor, context, named_[i].name))
                return violation;
        }
        return std::nullopt;
    }

private:
    std::vector<Parameter> named_;
    at::Tensor flags_;
};

std::vector<Parameter> gradients_of(const std::vector<Parameter>& parameters) {
    std::vector<Parameter> gradients;
    for (const auto& [name, tensor] : parameters) {
        if (tensor.grad().defined() && !tensor.grad().is_sparse()) gradients.push_back({name, tensor.grad()});
    }
    return gradients;
}

class WorkloadStep final : public ModelStep {
public:
    WorkloadStep(const at::Tensor& loss, const std::vector<Parameter>& screened)
        : loss_(loss.defined() ? copy_to_host_async(loss.detach()) : loss),
          gradients_(gradients_of(screened)),
          weights_(screened) {}

    std::optional<double> loss() const override {
        return loss_.defined() ? std::optional(loss_.item<double>()) : std::nullopt;
    }
    bool has_screened_parameters() const override { return !weights_.empty(); }
    bool has_suspect_weight() const override { return weights_.has_suspect(); }
    std::optional<Violation> first_bad_gradient() const override { return gradients_.first_bad("gradients"); }
    std::optional<Violation> first_bad_weight() const override { return weights_.first_bad("weights"); }

private:
    at::Tensor loss_;
    ScreenedParameters gradients_;
    ScreenedParameters weights_;
};

// The workload's batch has the trace for as long as this lives.
struct LentBatch {
    explicit LentBatch(ArrayBatch& owner)
        : owner(owner), batch(batch_of({owner.fields, owner.names, owner.keys})) {
        std::swap(batch.trace(), owner.trace);
    }
    LentBatch(const LentBatch&) = delete;
    LentBatch& operator=(const LentBatch&) = delete;
    ~LentBatch() { std::swap(batch.trace(), owner.trace); }

    ArrayBatch& owner;
    Batch batch;
};

class WorkloadModel final : public LoopModel {
public:
    explicit WorkloadModel(std::shared_ptr<Workload> workload)
        : workload_(std::move(workload)), parameters_(workload_->parameters()) {}

    std::int64_t classes(std::string_view field) const override { return workload_->classes(field); }

    std::unique_ptr<ModelStep> step(ArrayBatch& batch, Guarding guarding) override {
        try {
            const at::Tensor loss = workload_->step(LentBatch(batch).batch);
            return std::make_unique<WorkloadStep>(loss,
                                                  guarding.finite ? parameters_ : std::vector<Parameter>());
        } catch (const c10::IndexError&) {
            // This is how a user's loss refuses a label, of which the guard has more to say.
            if (guarding.found_bad_labels) return nullptr;
            throw;
        }
    }

private:
    std::shared_ptr<Workload> workload_;
    std::vector<Parameter> parameters_;
};

}  // namespace

std::unique_ptr<LoopModel> loop_model_of(std::shared_ptr<Workload> workload) {
    return std::make_unique<WorkloadModel>(std::move(workload));
}

void keep_torch_to_usable_cores() {
    at::set_num_threads(std::min(at::get_num_threads(), usable_cpus()));
}

}  // namespace feedscope
