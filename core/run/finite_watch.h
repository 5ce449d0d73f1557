#pragma once
#include <optional>
#include <vector>

#include "feedscope/loader/batch.h"
#include "feedscope/loader/recipe.h"
#include "feedscope/trace/records.h"

namespace feedscope {

// Applies the finite guard to a run's batches and losses.
class FiniteWatch {
public:
    // `recipe` must outlive it.
    explicit FiniteWatch(const Recipe& recipe);

    // Queues the checks of a batch. The result is for judge(), once the device has got that far.
    std::vector<at::Tensor> screen(const Batch& batch) const;

    // One violation for each bad row, without step or time. A bad loss is reported only when the batch
    // does not explain it.
    std::vector<Violation> judge(const Batch& batch, const std::vector<at::Tensor>& screened,
                                 std::optional<double> loss);

private:
    const Recipe& recipe_;
    std::vector<std::size_t> fields_;  // those that can hold a NaN at all
    std::int64_t evidence_bytes_ = 0;
};

}  // namespace feedscope
