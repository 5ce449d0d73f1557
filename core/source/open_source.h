#pragma once
#include <memory>
#include <string>

#include "feedscope/pipeline/pipeline.h"
#include "feedscope/source/sample_reader.h"

namespace feedscope {

// `settings.kind`, or for "auto" the kind told from the data. Throws DataError, naming the path.
std::string source_kind(const SourceSettings& settings);

// Throws DataError, naming the path, or ConfigError.
std::shared_ptr<const SampleReader> open_source(const SourceSettings& settings);

}  // namespace feedscope
