#pragma once
#include <toml++/toml.h>

#include <filesystem>
#include <string>

#include "feedscope/base/error.h"
#include "feedscope/pipeline/schema.h"

// Settings to and from TOML. Internal to this folder.
namespace feedscope {

// A fault inside a value that may span many lines.
struct ConfigErrorAt : ConfigError {
    ConfigErrorAt(const ConfigError& error, toml::source_index at) : ConfigError(error), line(at) {}

    toml::source_index line;
};

// What to add to a syntax error whose line has a usual slip; empty otherwise.
std::string_view syntax_hint(std::string_view toml, const toml::parse_error& error);

// Throws ConfigError, saying what was expected and what was found. Paths are relative to `folder`.
void assign_setting(const Setting& setting, const toml::node& value, const std::filesystem::path& folder);

// Sets `field`, `enabled` or a parameter of a transform whose op is known. Throws ConfigError.
void assign_transform_key(StepSettings& transform, std::string_view key, const toml::node& value);

// True where the value is written as a string, so that an override needs no quotes.
bool takes_only_text(const Setting& setting);

std::string setting_to_toml(const Setting& setting);
std::string string_to_toml(std::string_view text);

enum class Defaults { SpelledOut, LeftOut };

// Each is "key = value".
std::vector<std::string> transform_assignments(const StepSettings& transform, Defaults defaults);
std::string pipeline_to_toml(Pipeline pipeline, Defaults defaults);

}  // namespace feedscope
