#include "feedscope/job/init.h"

#include <fmt/format.h>

#include <algorithm>

#include "feedscope/base/error.h"
#include "feedscope/base/files.h"
#include "feedscope/base/output_file.h"
#include "feedscope/base/text.h"
#include "feedscope/job/init_text.h"
#include "feedscope/pipeline/step_schema.h"
#include "feedscope/source/layout_warnings.h"
#include "feedscope/source/open_source.h"
#include "feedscope/source/own_files.h"
#include "feedscope/source/table_head.h"
#include "feedscope/source/token_file.h"

namespace feedscope {
namespace fs = std::filesystem;
namespace {

constexpr double kPhotoSide = 224;
constexpr double kSideBeforeCrop = 256;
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

// None for data other than pictures, of whose numbers nothing is known.
std::vector<StepSettings> steps_for(std::string_view kind, const SampleReader& reader, bool shuffles) {
    if (kind == "idx") return {{"normalize", {{"mean", {0.5}}, {"std", {0.5}}}}};
    if (!reader.layout().varies_in_size() && kind != "cifar") return {};
    // ImageNet's, whatever the sizes, so that the splits of a dataset agree.
    const StepSettings normalize{"normalize",
                                 {{"mean", {0.485, 0.456, 0.406}}, {"std", {0.229, 0.224, 0.225}}}};
    if (!looks_like_photos(reader)) return {normalize};
    if (shuffles) return {{"random_resized_crop", {{"size", {kPhotoSide}}}}, {"horizontal_flip"}, normalize};
    return {{"resize", {{"size", {kSideBeforeCrop}}}}, {"center_crop", {{"size", {kPhotoSide}}}}, normalize};
}

// The subfolder of that name in any letter case; empty if there is none.
fs::path subfolder(const fs::path& folder, std::string_view name) {
    std::error_code unlisted;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, unlisted)) {
        if (lower_case(entry.path().filename().string()) == name && is_folder(entry.path()))
            return entry.path();
    }
    return {};
}

// The path may be a folder `images` with `masks` beside it, or the folder that holds both.
void notice_masks(SourceSettings& source) {
    const bool is_images = lower_case(source.path.filename().string()) == "images";
    const fs::path images = is_images ? source.path : subfolder(source.path, "images");
    const fs::path masks = images.empty() ? fs::path() : subfolder(images.parent_path(), "masks");
    if (masks.empty()) return;
    source.path = images;
    source.masks = masks;
}

// A folder of splits stands for its training split, and so does a folder of their masks.
void choose_split(SourceSettings& source) {
    if (!is_folder(source.path)) return;
    std::vector<std::string> folders;
    for_each_entry(source.path.string(), [&](const FolderEntry& entry) {
        if (entry.is_folder()) folders.emplace_back(entry.name);
        return true;
    });
    std::sort(folders.begin(), folders.end());
    const std::string training = training_split(folders);
    if (training.empty()) return;
    source.path /= training;
    if (!source.masks.empty() && is_folder(source.masks / training)) source.masks /= training;
}

// The splits may hold `images` and `masks`, or lie in them.
void choose_picture_folders(SourceSettings& source) {
    notice_masks(source);
    choose_split(source);
    if (source.masks.empty()) notice_masks(source);
}

// Empty if there is a label already, or no array of single numbers is named as one.
std::string likely_label(const SampleLayout& layout) {
    if (layout.fields.size() < 2 || layout.find("label")) return {};
    for (const std::string_view name : {"label", "labels", "y", "target", "targets", "class", "classes"}) {
        for (const Field& field : layout.fields) {
            if (lower_case(field.name) == name && field.type.shape.element_count() == 1) return field.name;
        }
    }
    return {};
}

// A short file gets shorter windows, so that there are some.
void fit_length(SourceSettings& source, std::int64_t fewest_tokens) {
    while (source.length > 1 && source.length * kFewestSteps >= fewest_tokens) source.length /= 2;
}

// A kind with keys of its own is spelled out, so that they are shown.
void choose_source_keys(const std::string& kind, SourceSettings& source) {
    if (kind == "images") choose_picture_folders(source);
    if (kind == "table" || kind == "tokens" || kind == "text") source.kind = kind;
    if (kind == "table") source.label = TableHead::of(source.path, "").likely_label();
    if (kind == "text") fit_length(source, OpenFile(source.path).size() / 4);
    if (kind == "tokens") {
        const OpenFile file(source.path);
        if (file.size() % 2 != 0) return;
        const Dtype dtype = TokenFile::of(file, source.dtype).likely_dtype(file);
        source.dtype = name_of(dtype);
        fit_length(source, TokenFile::of(file, source.dtype).tokens);
    }
}

struct Suggestion {
    Pipeline pipeline;
    std::shared_ptr<const SampleReader> reader;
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
    pipeline.name =
        is_folder(pipeline.source.path) ? pipeline.source.path.filename() : pipeline.source.path.stem();
    const SourceSettings asked = with_overrides(pipeline, of_source).source;
    const std::string kind = source_kind(asked);
    pipeline.source.path = asked.path;
    choose_source_keys(kind, pipeline.source);

    // Its pictures keep their size, which decides the steps.
    const auto open = [&] {
        SourceSettings source = with_overrides(pipeline, of_source).source;
        source.short_side = 0;
        return open_source(source);
    };
    std::shared_ptr<const SampleReader> reader = open();
    if (kind == "arrays") {
        pipeline.source.label = likely_label(reader->layout());
        if (!pipeline.source.label.empty()) {
            reader.reset();  // frees what it unpacked
            reader = open();
        }
    }
    if (reader->size() < kFewestSteps * pipeline.loader.batch_size) {
        pipeline.loader.batch_size = std::max<std::int64_t>(reader->size() / kFewestSteps, 1);
        pipeline.loader.drop_last = false;
    }
    const bool shuffles = with_overrides(pipeline, those_of("loader.")).loader.shuffle;
    for (const StepSettings& step : steps_for(kind, *reader, shuffles))
        pipeline.transform.push_back(complete_step(step));
    return {with_overrides(pipeline, overrides), std::move(reader)};
}

}  // namespace

Pipeline pipeline_for_data(const fs::path& data, const Overrides& overrides) {
    return suggest(data, overrides).pipeline;
}

std::string commented_pipeline(const fs::path& data, const fs::path& folder, const Overrides& overrides) {
    const auto [pipeline, reader] = suggest(data, overrides);
    return commented_text(pipeline, *reader, folder.empty() ? folder : resolve_path(folder, {}));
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

    const auto [pipeline, reader] = suggest(data, overrides);
    const fs::path whole = fs::absolute(file).lexically_normal();
    const std::string text = commented_text(pipeline, *reader, whole.parent_path());
    write_output(file, {.force = true, .is_data = data_files_of(pipeline.source)}, Readers::Anyone, text);
}

}  // namespace feedscope
