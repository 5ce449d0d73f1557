#pragma once
#include <filesystem>
#include <string>
#include <vector>

#include "feedscope/base/output_file.h"
#include "feedscope/trace/loop_records.h"

namespace feedscope {

// Writes FIELD.npy for each field, keys.npy and origins.txt, as `dump` does, and returns the files' names.
// None is written unless all may be. A field's name is changed as far as it takes to be
// a file name of its own. NumPy has no bfloat16, so that is widened to float32, which is exact. Throws
// FileError.
std::vector<std::string> export_kept_batch(const KeptBatch& batch, const std::filesystem::path& folder,
                                           const OutputRules& rules);

}  // namespace feedscope
