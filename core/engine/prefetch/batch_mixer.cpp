#include "feedscope/prefetch/batch_mixer.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "feedscope/augment/kernels/mix_share.h"
#include "feedscope/block/value_at.h"
#include "feedscope/guard/guard_error.h"

namespace feedscope {
namespace {

// All that crosses the bus for a mix.
struct MixTables {
    std::array<CopyRow, 4> copies;
    std::array<MixRow, 2> mixes;
};

std::vector<PickKey> delivered_keys(const BatchJob& job) {
    // The skipped ones may have been forgotten already.
    if (job.keys.size() < job.rows.size()) return job.keys;
    std::vector<PickKey> keys;
    for (std::size_t row = 0; row < job.rows.size(); ++row) {
        if (!job.rows[row].failure) keys.push_back(job.keys[row]);
    }
    return keys;
}

MixRow blend_of(const MixDraw& draw, const ArrayType& row, std::byte* batch) {
    using Element = Packing::Element;
    return {.element = row.dtype == Dtype::UInt8      ? Element::UInt8
                       : row.dtype == Dtype::Float16  ? Element::Float16
                       : row.dtype == Dtype::BFloat16 ? Element::BFloat16
                                                      : Element::Float32,
            .pairing = {draw.rows, draw.is_opposite, static_cast<float>(draw.lambda),
                        static_cast<float>(1 - draw.lambda)},
            .batch = batch,
            .row_elements = row.shape.element_count(),
            .width = row.shape.element_count()};
}

MixRow mix_of(const MixDraw& draw, const Recipe::Output& output, std::byte* batch) {
    MixRow mix = blend_of(draw, output.row, batch);
    if (!draw.box) return mix;
    const Shape& shape = output.row.shape;
    const std::int64_t pixel = output.has_channels_last() ? shape[0] : 1;
    mix.work = MixRow::Work::Paste;
    mix.line_stride = shape[shape.rank() - 1] * pixel;
    mix.planes = mix.row_elements / (shape[shape.rank() - 2] * mix.line_stride);
    mix.first = draw.box->top * mix.line_stride + draw.box->left * pixel;
    mix.height = draw.box->size.height;
    mix.width = draw.box->size.width * pixel;
    return mix;
}

}  // namespace

void check_label_to_mix(const Recipe& recipe, const PickKey& key, const std::byte* sample, Extent extent) {
    const Mix& mix = *recipe.mix();
    if (!mix.softens_labels()) return;
    const SampleLayout& layout = recipe.layout();
    const auto label = value_at<std::int64_t>(layout.fields[mix.label_field()].type.dtype,
                                              sample + layout.offset_of(mix.label_field(), extent), 0);
    if (label >= 0 && label < mix.classes()) return;
    throw GuardError({.guard = "labels",
                      .context = "mix",
                      .message = fmt::format("label is {}, but the classes of {} go from 0 to {}", label,
                                             mix.name(), mix.classes() - 1),
                      .key = key,
                      .origin = recipe.reader().origin(key.sample),
                      .field = "label",
                      .element = 0});
}

QueuedSlice queue_mix(const Recipe& recipe, BatchJob& job, Device& device) {
    const Mix& mix = *recipe.mix();
    const std::vector<PickKey> keys = delivered_keys(job);
    const MixDraw draw = mix.draw(keys);
    MixTables tables;

    std::size_t copies = 0;
    const std::int64_t probed = std::ranges::find(keys, job.probes.reference_key) - keys.begin();
    if (!job.probes.reference.empty() && probed < draw.rows) {
        job.probes.unmixed.resize(job.outputs.size());
        for (const std::size_t field : {mix.field(), mix.label_field()}) {
            const std::int64_t bytes = recipe.outputs()[field].bytes_at(job.extent());
            std::byte* const pair =
                (job.probes.unmixed[field] = device.allocate(2 * bytes, Stream::Kernels)).get();
            tables.copies[copies++] = {job.outputs[field].get() + probed * bytes, pair, bytes};
            tables.copies[copies++] = {job.outputs[field].get() + draw.partner_of(probed) * bytes,
                                       pair + bytes, bytes};
        }
    }

    std::size_t mixes = 0;
    const auto add = [&](const MixRow& row) {
        if (row.items() > 0) tables.mixes[mixes++] = row;
    };
    const Memory labels = job.outputs[mix.label_field()];
    const ArrayType& label = recipe.outputs()[mix.label_field()].row;
    if (draw.index) add(mix_of(draw, recipe.outputs()[mix.field()], job.outputs[mix.field()].get()));
    if (draw.index && !mix.softens_labels()) add(blend_of(draw, label, labels.get()));
    Memory soft_labels = labels;
    if (mix.softens_labels()) {
        soft_labels = device.allocate(mix.soft_label().bytes() * std::ssize(job.rows), Stream::Kernels);
        MixRow row = blend_of(draw, mix.soft_label(), soft_labels.get());
        row.work = MixRow::Work::SoftLabels;
        row.labels = labels.get();
        row.label_bytes = label.bytes();
        row.on = mix.on();
        row.off = mix.off();
        add(row);
        job.trace.checks[Guard::Labels] = 1;
    }

    const Memory staged = device.allocate_staging(sizeof tables);
    const Memory uploaded = device.allocate(sizeof tables, Stream::Upload);
    std::memcpy(staged.get(), &tables, sizeof tables);
    const auto* const on_device = reinterpret_cast<const MixTables*>(uploaded.get());
    QueuedSlice queued{{staged, uploaded, labels}};
    job.outputs[mix.label_field()] = soft_labels;
    queued.upload_begun = device.mark(Stream::Upload);
    device.upload(uploaded.get(), staged.get(), sizeof tables);
    queued.uploaded = device.mark(Stream::Upload);
    device.hold_back(Stream::Kernels, *queued.uploaded);
    queued.kernels_begun = device.mark(Stream::Kernels);
    device.gather(on_device->copies.data(), std::span(tables.copies).first(copies));
    device.mix(on_device->mixes.data(), std::span(tables.mixes).first(mixes));
    queued.done = queued.augmented = device.mark(Stream::Kernels);
    return queued;
}

}  // namespace feedscope
