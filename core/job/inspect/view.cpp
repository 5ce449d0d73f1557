#include "feedscope/inspect/view.h"

#include <fmt/format.h>

#include "feedscope/augment/preview.h"
#include "feedscope/base/error.h"
#include "feedscope/base/text.h"
#include "feedscope/block/npy_writer.h"
#include "feedscope/inspect/batch_plan.h"
#include "feedscope/inspect/view_mix.h"
#include "feedscope/pipeline/transform_schema.h"
#include "feedscope/run/view_records.h"
#include "feedscope/session/session_reader.h"
#include "feedscope/source/open_source.h"

namespace feedscope {
namespace {

std::optional<BatchPlace> place_of(const PickKey& key, const Pipeline& pipeline, const SampleReader& reader,
                                   const std::filesystem::path& file) {
    if (!file.empty()) {
        const SessionReader session(file);
        // A sampler may give a key twice, and this is the delivery that has a checksum.
        if (const std::optional<ViewRecord> record = session.view(key))
            return recorded_place(session, record->step, record->row);
        const auto epoch = static_cast<std::int64_t>(key.epoch);
        for (const Delivery& delivery : deliveries_of(session, key.sample, epoch, epoch + 1)) {
            if (delivery.key == key) return recorded_place(session, delivery.step, delivery.row);
        }
        if (session.info().own_sampler) return std::nullopt;
    }
    return planned_place(BatchPlan(pipeline), key, reader, pipeline.source.on_error);
}

void add_mix(View& view, std::span<const StepSettings> transforms, const std::optional<MixedRow>& mixed,
             const SampleReader& reader) {
    for (std::size_t index = 0; index < transforms.size(); ++index) {
        if (!transforms[index].enabled || !transform_spec(transforms[index].op).mixes()) continue;
        DrawnParameters drawn =
            mixed ? mixed->drawn_by(index) : DrawnParameters{{"applied", "no"}, {"batch", "none"}};
        if (mixed && mixed->partner && mixed->draw.index == index)
            drawn.emplace_back("partner_origin", reader.origin(mixed->partner->sample));
        view.transforms.push_back({index, transforms[index].op, std::move(drawn), view.type});
    }
    if (mixed) view.bytes = mixed->bytes;
}

}  // namespace

View make_view(const Pipeline& pipeline, const PickKey& key, const std::filesystem::path& session) {
    const std::shared_ptr<const SampleReader> source = open_source(pipeline.source);
    // No other sample's damage stands in the way of this one.
    const Recipe recipe(source, pipeline.transform, OnError::Skip, {pipeline.loader.output_dtype, false});
    const SampleReader& reader = recipe.reader();
    const std::int64_t repeats = pipeline.loader.views();
    if (!reader.has(key.sample) || key.repeat >= repeats) {
        throw ConfigError(fmt::format("there is no key {}: samples go from 0 to {}, and repeats from 0 to {}",
                                      key.to_string(), reader.size() - 1, repeats - 1));
    }
    const SampleLayout& layout = reader.layout();
    const std::size_t field = layout.main_field();
    const Chain& chain = recipe.outputs()[field].chain;
    SampleBuffer sample;
    reader.read(key.sample, sample);

    View view{.key = key,
              .origin = reader.origin(key.sample),
              .field = layout.fields[field].name,
              .stored = layout.fields[field].type_at(sample.extent),
              .transforms = chain.describe(key, sample.extent),
              .type = {recipe.outputs()[field].row.dtype, chain.output_type(sample.extent).shape},
              .bytes = recipe.reference(field, key, sample.bytes.data(), sample.extent)};
    if (const auto mixer = ViewMixer::of(source, pipeline.transform, pipeline.loader.output_dtype, field)) {
        const std::optional<BatchPlace> place = place_of(key, pipeline, reader, session);
        add_mix(view, pipeline.transform,
                place ? std::optional(mixer->mix(place->keys, place->row, sample)) : std::nullopt, reader);
    }
    view.picture = preview(view.type, view.bytes.data(), chain, 0);
    return view;
}

void save_view(const View& view, const std::filesystem::path& file, const OutputRules& rules) {
    const std::string extension = lower_case(file.extension().string());
    if (extension != ".png" && extension != ".npy")
        throw ConfigError(fmt::format("cannot write {}: a view is .png or .npy", file.string()));
    write_output(file, rules, Readers::Owner,
                 extension == ".png" ? encode_png(view.picture) : npy_bytes(view.type, view.bytes.data()));
}

bool differs_from_recording(const View& view, const std::filesystem::path& session) {
    const std::optional<ViewRecord> recorded = SessionReader(session).view(view.key);
    return recorded && recorded->checksum != checksum_of(view.bytes);
}

}  // namespace feedscope
