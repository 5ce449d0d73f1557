#include "feedscope/inspect/view.h"

#include <fmt/format.h>

#include "feedscope/augment/preview.h"
#include "feedscope/base/error.h"
#include "feedscope/base/text.h"
#include "feedscope/block/npy_writer.h"
#include "feedscope/prefetch/recipe.h"
#include "feedscope/run/view_records.h"
#include "feedscope/session/session_reader.h"
#include "feedscope/source/open_source.h"

namespace feedscope {

View make_view(const Pipeline& pipeline, const PickKey& key) {
    // No other sample's damage stands in the way of this one.
    const Recipe recipe(open_source(pipeline.source), pipeline.transform, OnError::Skip,
                        {pipeline.loader.output_dtype, false});
    const SampleReader& reader = recipe.reader();
    const std::int64_t repeats = pipeline.loader.views();
    if (key.sample >= reader.size() || key.repeat >= repeats) {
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
