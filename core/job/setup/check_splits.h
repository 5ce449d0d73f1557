#pragma once
#include "feedscope/pipeline/pipeline.h"
#include "feedscope/source/sample_reader.h"

// The other splits that a check searches for copies.
namespace feedscope {

// Reads the data at `path` as `own` is read, as far as that fits it.
SourceSettings split_at(const SourceSettings& own, const std::filesystem::path& path);

// If the reader holds the pictures of a training split: the validation and test splits that are named like
// it, such as val beside train.
std::vector<SourceSettings> splits_beside(const SourceSettings& own, const SampleReader& reader);

}  // namespace feedscope
