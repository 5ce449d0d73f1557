#pragma once
#include <optional>
#include <vector>

#include "feedscope/guard/label_guard.h"
#include "feedscope/loader/data_loader.h"
#include "feedscope/run/workload.h"

namespace feedscope {

// Applies the finite and labels guards to a run's steps; the loader applies the others. On a GPU each look
// only queues work, and judge() reads the results once the device has got that far.
class StepGuards {
public:
    // What has been queued, or on the host already found, for one step.
    struct Look {
        std::vector<std::size_t> float_fields;
        at::Tensor float_flags;
        std::vector<std::pair<std::size_t, at::Tensor>> label_flags;
        std::vector<Parameter> gradients;
        at::Tensor gradient_flags;
        at::Tensor weight_flags;
        Findings found;
    };

    // The references must outlive it.
    StepGuards(const GuardSettings& settings, const DataLoader& loader, const Workload& workload);

    // Before the model gets the batch, and after its step.
    Look look_at(const Batch& batch);
    void look_at_model(Look& look) const;

    // Each bad row is a violation. The loss, the gradients and the weights are one only if nothing before
    // them explains it.
    Findings judge(const Batch& batch, Look& look, std::optional<double> loss);

    // Adds the thumbnail of a violation's evidence, or drops the evidence once a run has stored enough.
    void illustrate(Violation& violation);

private:
    void judge_rows(const Batch& batch, Look& look) const;
    Violation of_row(const Batch& batch, std::size_t field, std::int64_t row) const;
    const LabelGuard& guard_of(std::string_view field) const {
        return field == "mask" ? mask_guard_ : label_guard_;
    }
    bool keeps_evidence() const noexcept;

    const GuardSettings settings_;
    const DataLoader& loader_;
    const std::vector<Parameter> parameters_;
    const LabelGuard label_guard_;
    const LabelGuard mask_guard_;
    bool has_named_backend_ = false;
    bool weights_are_bad_ = false;
    std::int64_t evidence_bytes_ = 0;
};

}  // namespace feedscope
