#pragma once
#include <filesystem>

#include "feedscope/pipeline/pipeline_document.h"

namespace feedscope {

class RunData;

// The pipeline that a path stands for: a pipeline file's, the one stored in a session, or for data one
// that suits it. It may list a folder and read a few files. Throws Error, naming the path; a ConfigError for
// the session of a watched loader, which has none.
Pipeline open_pipeline(const std::filesystem::path& path, const Overrides& overrides = {});

// The same as text: a file's own, or for data what init would write. Throws as above.
PipelineDocument open_document(const std::filesystem::path& path, const Overrides& overrides = {});

// True if open_pipeline() would take it for a pipeline file.
bool is_pipeline_file(const std::filesystem::path& path);

// The size to propose for a crop: that of small pictures, or else the usual one for photos. It reads the
// data.
std::int64_t crop_side_for(const RunData& data);

}  // namespace feedscope
