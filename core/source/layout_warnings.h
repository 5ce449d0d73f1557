#pragma once
#include <string>
#include <vector>

#include "feedscope/pipeline/pipeline.h"
#include "feedscope/source/sample_layout.h"

// Common ways to lay data out that can be read, but likely not as they were meant.
namespace feedscope {

// If these folders are a dataset's splits, such as train and val, the training one; otherwise empty.
std::string training_split(const std::vector<std::string>& folders);

// `loose` counts the pictures beside the class folders.
std::vector<std::string> class_folder_warnings(const std::string& root,
                                               const std::vector<std::string>& classes, std::int64_t loose);

// For a folder that "auto" took as `kind`, a warning for each later kind of data in it.
std::vector<std::string> other_data_warnings(const SourceSettings& settings, std::string_view kind);

// True for what looks like H×W×3 or H×W×4.
bool has_channels_last(const Field& field);
// The cause and the remedy.
std::string channels_last_text(const Field& field);
void warn_of_channels_last(const std::string& origin, const SampleLayout& layout,
                           std::vector<std::string>& warnings);

}  // namespace feedscope
