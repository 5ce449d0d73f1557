#pragma once
#include <filesystem>
#include <string>

#include "feedscope/pipeline/pipeline.h"
#include "feedscope/source/sample_reader.h"

namespace feedscope {

// What the data holds, and then the pipeline's changed and its most useful settings, each with a comment.
std::string commented_text(Pipeline pipeline, const SampleReader& reader,
                           const std::filesystem::path& folder);

}  // namespace feedscope
