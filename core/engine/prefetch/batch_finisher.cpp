#include "feedscope/prefetch/batch_finisher.h"

#include <fmt/format.h>

#include <algorithm>

#include "feedscope/base/error.h"
#include "feedscope/base/thread_time.h"
#include "feedscope/device/array_copies.h"
#include "feedscope/guard/divergence_guard.h"
#include "feedscope/prefetch/batch_mixer.h"

namespace feedscope {
namespace {

// Of N×C×H×W whose channels lie together.
std::vector<std::int64_t> channels_last_strides(const Shape& shape) {
    return {shape[1] * shape[2] * shape[3], 1, shape[1] * shape[3], shape[1]};
}

// Of a row-major array on the host.
ArrayView view_of(const StridedArray& array) {
    return {array.type, array.memory.get()};
}

}  // namespace

void apply_transform(const ArrayTransform& transform, ArrayBatch& batch) {
    batch.fields = transform(std::move(batch.fields), batch.keys);
    if (batch.fields.size() < batch.names.size()) {
        throw LayoutError(fmt::format("expected at least {} from the transform, found {}",
                                      format_counted(std::ssize(batch.names), "tensor"),
                                      batch.fields.size()));
    }
    for (std::size_t position = 0; position < batch.fields.size(); ++position) {
        if (position == batch.names.size()) batch.names.push_back(std::to_string(position));
        const ArrayType& type = batch.fields[position].type;
        if (!type.shape.is_scalar() && type.shape[0] == std::ssize(batch.keys)) continue;
        throw LayoutError(
            fmt::format("the transform must keep the batch's {}, but made field {} {}",
                        format_counted(std::ssize(batch.keys), "row"), batch.names[position],
                        batch.fields[position].is_readable ? type.to_string() : type.shape.to_string()));
    }
}

StridedArray BatchFinisher::array_of(std::size_t field, const ArrayType& row, std::int64_t rows,
                                     Memory memory) const {
    device_.hand_over(memory.get(), std::nullopt);
    StridedArray array{{row.dtype, row.shape.stacked(rows)}, std::move(memory), {}, card_of(device_.info())};
    if (recipe_.outputs()[field].has_channels_last()) array.strides = channels_last_strides(array.type.shape);
    return array;
}

ArrayBatch BatchFinisher::finish(BatchJob& job, int worker) const {
    const auto as_transform = [&](std::size_t rows, const auto& work) {
        Span span{.worker = worker, .rows = static_cast<std::int32_t>(rows), .start = now()};
        work();
        job.trace.ready = span.end = now();
        span.work[Stage::Transform] = span.end - span.start;
        job.trace.spans.push_back(span);
    };
    if (recipe_.mix() && !device_.has_own_memory()) {
        const Nanoseconds before = thread_cpu_time();
        as_transform(job.keys.size(), [&] { queue_mix(recipe_, job, device_); });
        mix_time_ += thread_cpu_time() - before;
        mixed_rows_ += std::ssize(job.keys);
    }

    ArrayBatch batch{.keys = std::move(job.keys)};
    for (std::size_t field = 0; field < job.outputs.size(); ++field) {
        batch.fields.push_back(array_of(field, recipe_.delivered(field, job.extent()), std::ssize(batch.keys),
                                        std::move(job.outputs[field])));
        batch.names.push_back(recipe_.outputs()[field].name);
    }
    if (!job.probes.reference.empty()) compare_with_reference(batch, job);

    if (transform_ && !batch.keys.empty()) {
        ArrayBatch trial;
        if (job.probes.tries_transform) {
            trial = batch;
            for (StridedArray& field : trial.fields) field = copy_on_device(field, device_);
            apply_transform(transform_, trial);
            // The transform may return a buffer that it writes again.
            for (StridedArray& field : trial.fields) {
                if (field.is_readable) field = row_major_copy(read_on_host(field, device_));
            }
        }
        as_transform(batch.keys.size(), [&] { apply_transform(transform_, batch); });
        if (job.probes.tries_transform) compare_with_trial(batch, trial.fields, job);
    }
    return batch;
}

void BatchFinisher::add_mix_time(std::vector<TransformRecord>& times) const {
    const std::int64_t rows = mixed_rows_;
    if (rows == 0) return;
    const std::int64_t timed = times.empty() ? rows : times.back().calls;
    times.push_back({0, times.empty() ? 0 : times.back().position + 1, recipe_.mix()->name(), timed,
                     to_ms(mix_time_) * static_cast<double>(timed) / static_cast<double>(rows)});
}

void BatchFinisher::compare_with_reference(const ArrayBatch& batch, BatchJob& job) const {
    const PickKey& key = job.probes.reference_key;
    const std::int64_t row = std::find(batch.keys.begin(), batch.keys.end(), key) - batch.keys.begin();
    if (row == std::ssize(batch.keys)) return;
    const bool is_reread = job.probes.reference_is_reread;
    ++job.trace.checks[is_reread ? Guard::Purity : Guard::Divergence];
    const auto compare = [&](std::size_t field, const StridedArray& delivered, const std::byte* reference) {
        const ArrayView expected{delivered.type, reference};
        const std::optional<Divergence> divergence =
            DivergenceGuard(tolerance_).compare(view_of(delivered), expected);
        if (!divergence) return;
        Violation violation =
            is_reread ? impurity(fmt::format("field {} is {}", batch.names[field], divergence->description))
                      : Violation{.guard = "divergence",
                                  .context = "steps",
                                  .message = fmt::format(
                                      "Field {} on {} differs from the plain reference: {}",
                                      batch.names[field], device_.info().name, divergence->description)};
        violation.key = key;
        violation.origin = recipe_.reader().origin(key.sample);
        violation.field = batch.names[field];
        add_pair(violation, *divergence, view_of(delivered), expected,
                 is_reread ? "first read, second read" : "delivered, reference");
        job.trace.violations.push_back(std::move(violation));
    };
    for (std::size_t field = 0; field < batch.fields.size(); ++field) {
        const StridedArray delivered = read_on_host(batch.fields[field].row(row), device_);
        const std::optional<Mix>& mix = recipe_.mix();
        if (!mix || !mix->changes(field)) {
            compare(field, delivered, job.probes.reference[field].data());
            continue;
        }
        // The row as it went into the mix, and then the mix by itself.
        const ArrayType type = recipe_.outputs()[field].row_at(job.extent());
        const StridedArray pair = read_on_host(array_of(field, type, 2, job.probes.unmixed[field]), device_);
        compare(field, pair.row(0), job.probes.reference[field].data());
        if (is_reread) continue;
        const std::span<const std::byte> both(pair.memory.get(), pair.type.bytes());
        compare(field, delivered,
                mix->reference(mix->draw(batch.keys), field, row, both.first(type.bytes()),
                               both.last(type.bytes()))
                    .data());
    }
}

void BatchFinisher::compare_with_trial(const ArrayBatch& batch, const std::vector<StridedArray>& trial,
                                       BatchJob& job) const {
    const auto report = [&](std::int64_t row, std::string_view how) -> Violation& {
        return job.trace.violations.emplace_back(Violation{
            .guard = "determinism",
            .context = "transform",
            .message = fmt::format(
                "The transform gave two answers for the same rows and keys: {}. Draw from each key's rng(), "
                "and keep no state",
                how),
            .key = batch.keys[row],
            .origin = recipe_.reader().origin(batch.keys[row].sample)});
    };
    ++job.trace.checks[Guard::Determinism];
    if (trial.size() != batch.fields.size()) {
        Violation& violation =
            report(0, fmt::format("{} tensors against {}", batch.fields.size(), trial.size()));
        if (batch.fields[0].is_readable)
            violation.evidence = to_block(read_on_host(batch.fields[0].row(0), device_));
        return;
    }
    for (std::size_t field = 0; field < trial.size(); ++field) {
        if (!batch.fields[field].is_readable || !trial[field].is_readable) continue;
        const StridedArray delivered = read_on_host(batch.fields[field], device_);
        for (std::int64_t row = 0; row < delivered.row_count(); ++row) {
            const ArrayView first = view_of(delivered.row(row));
            const ArrayView second = view_of(trial[field].row(row));
            const std::optional<Divergence> divergence = difference(first, second);
            if (!divergence) continue;
            Violation& violation =
                report(row, fmt::format("field {} is {}", batch.names[field], divergence->description));
            violation.field = batch.names[field];
            add_pair(violation, *divergence, first, second, "delivered, trial");
            return;
        }
    }
}

}  // namespace feedscope
