#pragma once
#include <optional>
#include <set>
#include <vector>

#include "feedscope/guard/screening.h"
#include "feedscope/prefetch/array_loader.h"
#include "feedscope/run/loop_model.h"

namespace feedscope {

// Applies the finite and labels guards to a run's steps; the loader applies the others. On a GPU each check
// only queues work, and judge() reads the results once the device has got that far.
class StepGuards {
public:
    // What has been queued, or on the host already found, for one step.
    struct Check {
        std::vector<std::pair<std::size_t, Screening>> fields;
        Findings found;
    };

    // The loader must outlive it. `model` is null for one that is not seen.
    StepGuards(const GuardSettings& settings, const ArrayLoader& loader, const LoopModel* model);

    // Before the model gets the batch.
    Check begin_check(const ArrayBatch& batch);

    // Each bad row is a violation. The loss, the gradients and the weights are one only if nothing before
    // them explains it. `model` may be null.
    Findings judge(const ArrayBatch& batch, Check& check, const ModelStep* model);

    // Adds the thumbnail of a violation's evidence, or drops the evidence once a run has stored enough.
    void illustrate(Violation& violation);

private:
    void judge_rows(const ArrayBatch& batch, Check& check) const;
    void judge_model(const ArrayBatch& batch, const ModelStep& model, Findings& found);
    std::int64_t classes_of(std::string_view field) const {
        return field == "mask" ? mask_classes_ : label_classes_;
    }
    bool keeps_evidence() const noexcept;

    const GuardSettings settings_;
    const ArrayLoader& loader_;
    const std::int64_t label_classes_;
    const std::int64_t mask_classes_;
    std::set<std::string> unreadable_fields_;
    bool has_named_backend_ = false;
    bool weights_are_bad_ = false;
    std::int64_t evidence_bytes_ = 0;
};

}  // namespace feedscope
