#include "feedscope/setup/open_pipeline.h"

#include <algorithm>

#include "feedscope/base/error.h"
#include "feedscope/base/text.h"
#include "feedscope/inspect/run_data.h"
#include "feedscope/session/session_reader.h"
#include "feedscope/setup/init.h"

namespace feedscope {
namespace fs = std::filesystem;
namespace {

std::string extension_of(const fs::path& path) {
    std::error_code missing;
    return is_directory(path, missing) ? "" : lower_case(path.extension().string());
}

}  // namespace

bool is_pipeline_file(const fs::path& path) {
    return extension_of(path) == ".toml" && !SessionReader::is_session(path);
}

std::int64_t crop_side_for(const RunData& data) {
    constexpr std::int64_t kUsual = 224;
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
        if (!info.offers().pipeline) {
            throw ConfigError(
                path.string() +
                " is of a watched PyTorch DataLoader, whose dataset and transforms only its script "
                "can run; its summary has advice, init may write an equal pipeline, and dump writes a batch "
                "that a guard kept");
        }
        Pipeline pipeline = parse_pipeline(info.pipeline, path, overrides);
        pipeline.name = fs::path(info.name).filename();
        return pipeline;
    }
    return extension == ".toml" ? load_pipeline(path, overrides) : pipeline_for_data(path, overrides);
}

PipelineDocument open_document(const fs::path& path, const Overrides& overrides) {
    if (is_pipeline_file(path))
        return PipelineDocument::of_file(read_pipeline_text(path), fs::absolute(path), overrides);
    // What is named as a session and is none gets a session's error.
    if (path.empty() || extension_of(path) == ".feedscope" || SessionReader::is_session(path))
        return PipelineDocument(open_pipeline(path, overrides));
    return {commented_pipeline(path, {}, overrides), {}, is_directory(path) ? path.filename() : path.stem()};
}

}  // namespace feedscope
