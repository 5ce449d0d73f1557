#pragma once
#include <filesystem>

#include "feedscope/pipeline/pipeline_file.h"

namespace feedscope {

// The pipeline that a path stands for: a pipeline file's, the one stored in a session, or for data one
// that suits it. It may list a folder and read a few files. Throws Error, naming the path.
Pipeline open_pipeline(const std::filesystem::path& path, const Overrides& overrides = {});

}  // namespace feedscope
