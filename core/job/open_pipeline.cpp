#include "feedscope/job/open_pipeline.h"

#include <algorithm>

#include "feedscope/base/error.h"
#include "feedscope/base/files.h"
#include "feedscope/base/text.h"
#include "feedscope/job/run_data.h"
#include "feedscope/pipeline/step_schema.h"
#include "feedscope/session/session_reader.h"
#include "feedscope/source/open_source.h"

namespace feedscope {
namespace fs = std::filesystem;
namespace {

constexpr double kPhotoSide = 224;
constexpr std::int64_t kPicturesLookedAt = 32;
// A small dataset gets smaller batches, so that an epoch has steps to compare and uses every sample.
constexpr std::int64_t kFewestSteps = 8;

// False for small pictures of one size, which are trained on as they are.
bool looks_like_photos(const SampleReader& reader) {
    if (!reader.layout().varies_in_size()) return false;
    Extent first;
    for (std::int64_t sample = 0; sample < reader.size();
         sample += divide_up(reader.size(), kPicturesLookedAt)) {
        try {
            const Extent extent = reader.extent(sample);
            if (first == Extent()) first = extent;
            if (extent != first || std::max(extent.height, extent.width) > kPhotoSide) return true;
        } catch (const DataError&) {
            // The run reports it, or skips it.
            continue;
        }
    }
    return false;
}

// None for arrays and records, of whose numbers nothing is known.
std::vector<StepSettings> steps_for(std::string_view kind, const SampleReader& reader) {
    if (looks_like_photos(reader)) {
        // The mean and deviation are ImageNet's.
        return {{"random_resized_crop", {{"size", {kPhotoSide}}}},
                {"horizontal_flip"},
                {"normalize", {{"mean", {0.485, 0.456, 0.406}}, {"std", {0.229, 0.224, 0.225}}}}};
    }
    if (kind == "images" || kind == "idx" || kind == "cifar")
        return {{"normalize", {{"mean", {0.5}}, {"std", {0.5}}}}};
    return {};
}

// The source with the overrides that say how to read it. Its pictures keep their size, which decides the
// steps.
SourceSettings source_to_look_at(const Pipeline& pipeline, Overrides overrides) {
    std::erase_if(overrides, [](const std::string& text) { return !trimmed(text).starts_with("source."); });
    SourceSettings source = with_overrides(pipeline, overrides).source;
    source.kind = source_kind(source);
    source.short_side = 0;
    return source;
}

Pipeline pipeline_for_data(const fs::path& path, const Overrides& overrides) {
    Pipeline pipeline;
    pipeline.source.path = resolve_path(path, {});
    pipeline.name =
        is_directory(pipeline.source.path) ? pipeline.source.path.filename() : pipeline.source.path.stem();
    const SourceSettings source = source_to_look_at(pipeline, overrides);
    const std::shared_ptr<const SampleReader> reader = open_source(source);

    if (reader->size() < kFewestSteps * pipeline.loader.batch_size) {
        pipeline.loader.batch_size = std::max<std::int64_t>(reader->size() / kFewestSteps, 1);
        pipeline.loader.drop_last = false;
    }
    for (const StepSettings& step : steps_for(source.kind, *reader))
        pipeline.transform.push_back(complete_step(step));
    return with_overrides(pipeline, overrides);
}

std::string extension_of(const fs::path& path) {
    std::error_code missing;
    return is_directory(path, missing) ? "" : lower_case(path.extension().string());
}

}  // namespace

bool is_pipeline_file(const fs::path& path) {
    return extension_of(path) == ".toml" && !SessionReader::is_session(path);
}

std::int64_t crop_side_for(const RunData& data) {
    constexpr auto kUsual = static_cast<std::int64_t>(kPhotoSide);
    try {
        const std::shared_ptr<const SampleReader> reader = data.reader();
        const Field& field = reader->layout().fields.at(reader->layout().main_field());
        const auto shape = field.type_at(reader->extent(0)).shape;
        return shape.rank() < 2 ? kUsual
                                : std::min({shape[shape.rank() - 2], shape[shape.rank() - 1], kUsual});
    } catch (const Error&) {
        // The run says what is wrong with the data.
        return kUsual;
    }
}

Pipeline open_pipeline(const fs::path& path, const Overrides& overrides) {
    if (path.empty()) throw ConfigError("expected a pipeline, a session or data, found an empty path");
    const std::string extension = extension_of(path);
    if (extension == ".feedscope" || SessionReader::is_session(path)) {
        const RunInfo info = SessionReader(path).info();
        Pipeline pipeline = parse_pipeline(info.pipeline, path, overrides);
        pipeline.name = fs::path(info.name).filename();
        return pipeline;
    }
    return extension == ".toml" ? load_pipeline(path, overrides) : pipeline_for_data(path, overrides);
}

}  // namespace feedscope
