#pragma once
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "feedscope/pipeline/pipeline.h"

namespace feedscope {

// Each is "table.key=value" or "transform.INDEX.key=value"; the value is TOML, or else a bare string.
// Paths in them are relative to the working folder.
using Overrides = std::vector<std::string>;

// `file` names the text in messages and anchors its relative paths.
// Throws SettingError with the line, or the override, that is at fault.
Pipeline parse_pipeline(std::string_view toml, const std::filesystem::path& file,
                        const Overrides& overrides = {});

// Throws ConfigError.
Pipeline with_overrides(const Pipeline& pipeline, const Overrides& overrides);

// Throws DataError, or ConfigError for a file that is too large to be a pipeline.
std::string read_pipeline_text(const std::filesystem::path& file);

// As parse_pipeline, and throws DataError.
Pipeline load_pipeline(const std::filesystem::path& file, const Overrides& overrides = {});

// Every setting spelled out; parse_pipeline reads it back to an equal pipeline.
std::string to_toml(Pipeline pipeline);

}  // namespace feedscope
