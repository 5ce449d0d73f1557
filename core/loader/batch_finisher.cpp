#include "feedscope/loader/batch_finisher.h"

#include <c10/core/GradMode.h>
#include <fmt/format.h>

#include <algorithm>

#include "feedscope/base/error.h"
#include "feedscope/guard/divergence_guard.h"
#include "feedscope/tensor/tensors.h"

namespace feedscope {
namespace {

std::vector<at::Tensor> deep_copies(const std::vector<at::Tensor>& tensors) {
    std::vector<at::Tensor> copies;
    copies.reserve(tensors.size());
    for (const at::Tensor& tensor : tensors) copies.push_back(tensor.clone());
    return copies;
}

// The same memory and shape, with the strides of pixels whose channels lie together.
at::Tensor as_channels_last(const at::Tensor& rows) {
    return rows.as_strided(rows.sizes(), c10::get_channels_last_strides_2d(rows.sizes()));
}

// Of a contiguous CPU tensor.
ArrayView view_of(const at::Tensor& tensor) {
    return {type_of(tensor), bytes_of(tensor)};
}

}  // namespace

void apply_transform(const Transform& transform, Batch::Parts& parts) {
    const c10::NoGradGuard no_gradients;
    parts.tensors = transform(std::move(parts.tensors), parts.keys);
    if (parts.tensors.size() < parts.names.size()) {
        throw LayoutError(fmt::format("expected at least {} from the transform, found {}",
                                      format_counted(std::ssize(parts.names), "tensor"),
                                      parts.tensors.size()));
    }
    for (std::size_t position = 0; position < parts.tensors.size(); ++position) {
        if (position == parts.names.size()) parts.names.push_back(std::to_string(position));
        const at::Tensor& tensor = parts.tensors[position];
        if (tensor.defined() && tensor.dim() > 0 && tensor.size(0) == std::ssize(parts.keys)) continue;
        throw LayoutError(fmt::format("the transform must keep the batch's {}, but made field {} {}",
                                      format_counted(std::ssize(parts.keys), "row"), parts.names[position],
                                      tensor.defined() ? type_of(tensor).to_string() : "undefined"));
    }
}

Batch BatchFinisher::finish(BatchJob& job, int worker) const {
    Batch::Parts parts{.keys = std::move(job.keys)};
    for (std::size_t field = 0; field < job.outputs.size(); ++field) {
        const Recipe::Output& output = recipe_.outputs()[field];
        device_.hand_over(job.outputs[field].get(), std::nullopt);
        const at::Tensor rows =
            tensor_over(std::move(job.outputs[field]),
                        {output.row.dtype, output.row_at(job.extent()).shape.stacked(std::ssize(parts.keys))},
                        torch_device(device_.info()));
        parts.tensors.push_back(output.has_channels_last() ? as_channels_last(rows) : rows);
        parts.names.push_back(output.name);
    }
    if (!job.probes.reference.empty()) compare_with_reference(parts, job);

    if (transform_ && !parts.keys.empty()) {
        Batch::Parts trial;
        if (job.probes.tries_transform) {
            trial = {deep_copies(parts.tensors), parts.names, parts.keys};
            apply_transform(transform_, trial);
            // The transform may return a buffer that it writes again.
            trial.tensors = deep_copies(trial.tensors);
        }
        Span span{.worker = worker, .rows = static_cast<std::int32_t>(parts.keys.size()), .start = now()};
        apply_transform(transform_, parts);
        job.trace.ready = span.end = now();
        span.work[Stage::Transform] = span.end - span.start;
        job.trace.spans.push_back(span);
        if (job.probes.tries_transform) compare_with_trial(parts, trial.tensors, job);
    }
    return Batch(std::move(parts));
}

void BatchFinisher::compare_with_reference(const Batch::Parts& parts, BatchJob& job) const {
    const PickKey& key = job.probes.reference_key;
    const std::int64_t row = std::find(parts.keys.begin(), parts.keys.end(), key) - parts.keys.begin();
    if (row < std::ssize(parts.keys))
        ++job.trace.checks[job.probes.reference_is_reread ? Guard::Purity : Guard::Divergence];
    for (std::size_t field = 0; field < parts.tensors.size() && row < std::ssize(parts.keys); ++field) {
        const at::Tensor delivered = parts.tensors[field][row].cpu().contiguous();
        const ArrayView expected{recipe_.outputs()[field].row_at(job.extent()),
                                 job.probes.reference[field].data()};
        const std::optional<Divergence> divergence =
            DivergenceGuard(tolerance_).compare(view_of(delivered), expected);
        if (!divergence) continue;
        Violation violation =
            job.probes.reference_is_reread
                ? impurity(fmt::format("field {} is {}", parts.names[field], divergence->description))
                : Violation{.guard = "divergence",
                            .context = "steps",
                            .message = fmt::format("Field {} on {} differs from the plain reference: {}",
                                                   parts.names[field], device_.info().name,
                                                   divergence->description)};
        violation.key = key;
        violation.origin = recipe_.reader().origin(key.sample);
        violation.field = parts.names[field];
        add_pair(violation, *divergence, view_of(delivered), expected,
                 job.probes.reference_is_reread ? "first read, second read" : "delivered, reference");
        job.trace.violations.push_back(std::move(violation));
    }
}

void BatchFinisher::compare_with_trial(const Batch::Parts& parts, const std::vector<at::Tensor>& trial,
                                       BatchJob& job) const {
    const auto report = [&](std::int64_t row, std::string_view how) -> Violation& {
        return job.trace.violations.emplace_back(Violation{
            .guard = "determinism",
            .context = "transform",
            .message = fmt::format(
                "The transform gave two answers for the same rows and keys: {}. Draw from each key's rng(), "
                "and keep no state",
                how),
            .key = parts.keys[row],
            .origin = recipe_.reader().origin(parts.keys[row].sample)});
    };
    ++job.trace.checks[Guard::Determinism];
    if (trial.size() != parts.tensors.size()) {
        report(0, fmt::format("{} tensors against {}", parts.tensors.size(), trial.size())).evidence =
            to_block(parts.tensors[0][0]);
        return;
    }
    for (std::size_t field = 0; field < trial.size(); ++field) {
        const at::Tensor delivered = parts.tensors[field].cpu().contiguous();
        const at::Tensor tried = trial[field].cpu().contiguous();
        for (std::int64_t row = 0; row < delivered.size(0); ++row) {
            const ArrayView first = view_of(delivered[row]);
            const ArrayView second = view_of(tried[row]);
            const std::optional<Divergence> divergence = difference(first, second);
            if (!divergence) continue;
            Violation& violation =
                report(row, fmt::format("field {} is {}", parts.names[field], divergence->description));
            violation.field = parts.names[field];
            add_pair(violation, *divergence, first, second, "delivered, trial");
            return;
        }
    }
}

}  // namespace feedscope
