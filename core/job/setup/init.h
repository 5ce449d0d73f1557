#pragma once
#include <filesystem>
#include <string>

#include "feedscope/pipeline/pipeline_file.h"

// The pipeline that suits some data. These open the data, and throw Error, naming the path.
namespace feedscope {

// How the data is read is left open, so that opening it refuses what has several readings.
Pipeline pipeline_for_data(const std::filesystem::path& data, const Overrides& overrides = {});

// The same pipeline as the text of a file, with comments and every choice spelled out. Paths in or near
// `folder` are relative to it; all are absolute if it is empty. Here and below, `data` may also be the
// session of a watched DataLoader, for the pipeline that equals that.
std::string commented_pipeline(const std::filesystem::path& data, const std::filesystem::path& folder = {},
                               const Overrides& overrides = {});

// Throws unless a pipeline may be written to `file`.
void check_pipeline_target(const std::filesystem::path& file, bool overwrite);

// Writes that text, making the file's folder. Refuses a file that exists, unless `overwrite`.
void write_pipeline_for(const std::filesystem::path& data, const std::filesystem::path& file, bool overwrite,
                        const Overrides& overrides = {});

}  // namespace feedscope
