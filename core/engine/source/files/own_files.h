#pragma once
#include <filesystem>
#include <functional>

#include "feedscope/pipeline/pipeline.h"

namespace feedscope {

// For OutputRules: whether the source reads a file, under any name, or would once it is written.
std::function<bool(const std::filesystem::path&)> data_files_of(const SourceSettings& source);

}  // namespace feedscope
