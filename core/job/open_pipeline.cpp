#include "feedscope/job/open_pipeline.h"

#include "feedscope/base/error.h"
#include "feedscope/base/text.h"
#include "feedscope/job/init.h"
#include "feedscope/session/session_reader.h"

namespace feedscope {
namespace fs = std::filesystem;

Pipeline open_pipeline(const fs::path& path, const Overrides& overrides) {
    if (path.empty()) throw ConfigError("expected a pipeline, a session or data, found an empty path");
    std::error_code missing;
    const std::string extension = is_directory(path, missing) ? "" : lower_case(path.extension().string());
    if (extension == ".feedscope" || SessionReader::is_session(path)) {
        const RunInfo info = SessionReader(path).info();
        Pipeline pipeline = parse_pipeline(info.pipeline, path, overrides);
        pipeline.name = fs::path(info.name).filename();
        return pipeline;
    }
    return extension == ".toml" ? load_pipeline(path, overrides) : pipeline_for_data(path, overrides);
}

}  // namespace feedscope
