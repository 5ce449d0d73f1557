#include "feedscope/setup/init.h"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "feedscope/base/error.h"
#include "feedscope/base/files.h"
#include "feedscope/base/output_file.h"
#include "feedscope/base/text.h"
#include "feedscope/pipeline/transform_schema.h"
#include "feedscope/session/session_reader.h"
#include "feedscope/setup/init_text.h"
#include "feedscope/source/files/data_files.h"
#include "feedscope/source/files/own_files.h"
#include "feedscope/source/open_source.h"
#include "feedscope/source/stored_samples.h"
#include "feedscope/store/opening.h"

namespace feedscope {
namespace fs = std::filesystem;
namespace {

constexpr double kPhotoSide = 224;
constexpr double kSideBeforeCrop = 256;
constexpr std::int64_t kPicturesLookedAt = 32;
// A small dataset gets smaller batches, so that an epoch has transforms to compare and uses every sample.
constexpr std::int64_t kFewestSteps = 8;

// False for small pictures of one size, which are trained on as they are.
bool looks_like_photos(const SampleReader& reader) {
    if (!reader.layout().varies_in_size()) return false;
    Extent first;
    // A look into every shard would fetch them all.
    const ShardCounts* const shards = reader.shards_to_come();
    const std::int64_t size = shards == nullptr ? reader.size() : shards->first_of(1);
    std::vector<std::int64_t> samples;
    for (std::int64_t sample = 0; sample < size; sample += divide_up(size, kPicturesLookedAt))
        samples.push_back(sample);
    for (const std::int64_t sample : samples) {
        // For photos the first is enough.
        if (samples.size() > 1 && sample == samples[1] && reader.stored() != nullptr)
            reader.stored()->expect(samples);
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

// None for data other than pictures, of whose numbers nothing is known.
std::vector<StepSettings> transforms_for(std::string_view kind, const SampleReader& reader, bool shuffles) {
    if (kind == "idx") return {{"normalize", {{"mean", {0.5}}, {"std", {0.5}}}}};
    if (!reader.layout().varies_in_size() && kind != "cifar") return {};
    // ImageNet's, whatever the sizes, so that the splits of a dataset agree.
    const StepSettings normalize{"normalize",
                                 {{"mean", {0.485, 0.456, 0.406}}, {"std", {0.229, 0.224, 0.225}}}};
    if (!looks_like_photos(reader)) return {normalize};
    if (shuffles) return {{"random_resized_crop", {{"size", {kPhotoSide}}}}, {"horizontal_flip"}, normalize};
    return {{"resize", {{"size", {kSideBeforeCrop}}}}, {"center_crop", {{"size", {kPhotoSide}}}}, normalize};
}

// A short file gets shorter windows, so that there are some. A token takes 8 bytes at most.
std::int64_t fitting_length(const SourceSettings& asked) {
    SourceSettings single = asked;
    single.length = 1;
    std::int64_t length = asked.length;
    if (OpenFile(asked.path).size() > 16 * kFewestSteps * length) return length;
    const std::int64_t tokens = open_source(single)->size() + 1;
    while (length > 1 && length * kFewestSteps >= tokens) length /= 2;
    return length;
}

struct Suggestion {
    Pipeline pipeline;
    std::shared_ptr<const SampleReader> reader;
    SourceSettings spelled_out;
    std::string preface;
};

Suggestion suggest(const fs::path& data, const Overrides& overrides) {
    if (data.empty()) throw ConfigError("expected the path of the data, found an empty one");
    const auto those_of = [&](std::string_view prefix) {
        Overrides some = overrides;
        std::erase_if(some, [&](const std::string& text) { return !trimmed(text).starts_with(prefix); });
        return some;
    };
    const Overrides of_source = those_of("source.");

    Pipeline pipeline;
    pipeline.source.path = resolve_path(data, {});
    const Opening opening(with_overrides(pipeline, those_of("tiers.")).tiers.disk_for_downloads());
    pipeline.name =
        is_folder(pipeline.source.path) ? pipeline.source.path.filename() : pipeline.source.path.stem();
    const SourceSettings asked = with_overrides(pipeline, of_source).source;
    const std::string kind = source_kind(asked);
    if ((kind == "tokens" || kind == "text") && asked.length == pipeline.source.length) {
        pipeline.source.kind = kind;
        pipeline.source.length = fitting_length(asked);
    }

    // Its pictures keep their size, which decides the transforms.
    SourceSettings unshrunk = with_overrides(pipeline, of_source).source;
    unshrunk.short_side = 0;
    auto [reader, spelled_out] = draft_source(unshrunk);
    spelled_out.short_side = asked.short_side;
    if (kind == "arrays") pipeline.source.label = spelled_out.label;
    if (reader->likely_size() < kFewestSteps * pipeline.loader.batch_size) {
        pipeline.loader.batch_size = std::max<std::int64_t>(reader->likely_size() / kFewestSteps, 1);
        pipeline.loader.drop_last = false;
    }
    const bool shuffles = with_overrides(pipeline, those_of("loader.")).loader.shuffle;
    for (const StepSettings& transform : transforms_for(kind, *reader, shuffles))
        pipeline.transform.push_back(complete_transform(transform));
    opening.leave_for_next(asked.path);
    return {with_overrides(pipeline, overrides), std::move(reader), std::move(spelled_out)};
}

Replacement replacement_in(const SessionReader& session, const fs::path& file) {
    const std::optional<Replacement> found = session.replacement();
    const std::string why = !session.info().is_watched() ? "it is not of a watched DataLoader"
                            : !found                  ? "a DataLoader is described only when its script ends"
                            : found->obstacle.empty() ? found->why_no_pipeline
                                                      : found->obstacle;
    if (!why.empty()) throw ConfigError(fmt::format("no pipeline equals {}: {}", file.string(), why));
    return *found;
}

// The pipeline that equals a watched DataLoader.
Suggestion suggest_for_session(const fs::path& file, const Overrides& overrides) {
    const SessionReader session(file);
    const Replacement replacement = replacement_in(session, file);
    Overrides all;
    std::istringstream lines(replacement.settings);
    for (std::string line; std::getline(lines, line);) all.push_back(line);
    all.insert(all.end(), overrides.begin(), overrides.end());

    const Pipeline pipeline =
        with_overrides({.name = file.stem(), .source = {.path = replacement.data}}, all);
    auto [reader, spelled_out] = draft_source(pipeline.source);
    const std::int64_t samples = session.info().samples;
    if (reader->size() != samples && pipeline.source.path == replacement.data) {
        throw ConfigError(fmt::format("no pipeline equals {}: its dataset had {}, and {} has {}",
                                      file.string(), format_counted(samples, "sample"), replacement.data,
                                      format_count(reader->size())));
    }
    const bool has_files = reader->layout().varies_in_size();
    return {pipeline, std::move(reader), std::move(spelled_out),
            has_files ? "# Unlike ImageFolder, this turns pictures upright by EXIF, and keeps the shades of "
                        "16-bit grey.\n"
                      : ""};
}

Suggestion suggest_for(const fs::path& input, const Overrides& overrides) {
    return (SessionReader::is_session(input) ? suggest_for_session : suggest)(input, overrides);
}

std::string text_of(Suggestion suggestion, const fs::path& folder) {
    suggestion.pipeline.source = suggestion.spelled_out;
    return suggestion.preface + commented_text(suggestion.pipeline, *suggestion.reader, folder);
}

}  // namespace

Pipeline pipeline_for_data(const fs::path& data, const Overrides& overrides) {
    return suggest(data, overrides).pipeline;
}

std::string commented_pipeline(const fs::path& data, const fs::path& folder, const Overrides& overrides) {
    return text_of(suggest_for(data, overrides), folder.empty() ? folder : resolve_path(folder, {}));
}

void check_pipeline_target(const fs::path& file, bool overwrite) {
    if (lower_case(file.extension().string()) != ".toml")
        throw ConfigError(fmt::format("{}: a pipeline's name ends with .toml", file.string()));
    std::error_code absent;
    if (!overwrite && fs::exists(fs::symlink_status(file, absent)))
        throw FileError(fmt::format("{} exists; add --force to replace it", file.string()));
}

void write_pipeline_for(const fs::path& data, const fs::path& file, bool overwrite,
                        const Overrides& overrides) {
    check_pipeline_target(file, overwrite);

    const Suggestion suggestion = suggest_for(data, overrides);
    const fs::path whole = fs::absolute(file).lexically_normal();
    const std::string text = text_of(suggestion, whole.parent_path());
    write_output(file, {.force = true, .is_data = data_files_of(suggestion.spelled_out)}, Readers::Anyone,
                 text);
}

}  // namespace feedscope
