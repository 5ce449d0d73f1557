#include "feedscope/run/finite_watch.h"

#include <fmt/format.h>

#include <cmath>

#include "feedscope/guard/training_guard.h"
#include "feedscope/run/view_records.h"
#include "feedscope/tensor/tensors.h"

namespace feedscope {
namespace {

// Past this a run's violations are still all recorded, but without their rows.
constexpr std::int64_t kMostEvidenceBytes = 64 * kMiB;

}  // namespace

FiniteWatch::FiniteWatch(const Recipe& recipe) : recipe_(recipe) {
    for (std::size_t field = 0; field < recipe.outputs().size(); ++field) {
        const Recipe::Output& output = recipe.outputs()[field];
        if (is_floating(output.row.dtype) && !output.chain.always_finite()) fields_.push_back(field);
    }
}

std::vector<at::Tensor> FiniteWatch::screen(const Batch& batch) const {
    std::vector<at::Tensor> screened;
    screened.reserve(fields_.size());
    for (const std::size_t field : fields_)
        screened.push_back(copy_to_host_async(TrainingGuard::screen(batch[field])));
    return screened;
}

std::vector<Violation> FiniteWatch::judge(const Batch& batch, const std::vector<at::Tensor>& screened,
                                          std::optional<double> loss) {
    std::vector<Violation> violations;
    for (std::size_t i = 0; i < fields_.size(); ++i) {
        if (std::isfinite(screened[i].item<double>())) continue;
        const Recipe::Output& output = recipe_.outputs()[fields_[i]];
        const at::Tensor rows = batch[fields_[i]].cpu();
        for (const NonFinite& found : TrainingGuard::find(rows)) {
            const PickKey& key = batch.keys()[found.row];
            Violation violation{.guard = "finite",
                                .context = "batch",
                                .message = found.describe(output.name),
                                .key = key,
                                .origin = recipe_.reader().origin(key.sample),
                                .field = output.name,
                                .element = found.element};
            if (evidence_bytes_ < kMostEvidenceBytes)
                add_evidence(violation, output, bytes_of(rows[found.row]));
            evidence_bytes_ += std::ssize(violation.evidence) + std::ssize(violation.thumbnail);
            violations.push_back(std::move(violation));
        }
    }
    if (violations.empty() && loss && !std::isfinite(*loss)) {
        violations.push_back(
            {.guard = "finite",
             .context = "loss",
             .message = fmt::format("The loss is {}, though the batch is finite", format_figure(*loss))});
    }
    return violations;
}

}  // namespace feedscope
