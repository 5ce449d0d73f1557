#pragma once
#include <string_view>

#include "feedscope/pipeline/schema.h"

// The keys that only some kinds of source have.
namespace feedscope {

// Whether a pipeline with this source shows and saves the key. Under "auto", a key of some kinds does once
// it has been changed.
bool applies_to(const Setting& setting, const SourceSettings& source);

// "auto" allows the keys of the kinds that it finds.
bool key_suits(const Setting& setting, std::string_view kind);
// Throws ConfigError unless it does.
void check_key_suits(const Setting& setting, std::string_view kind);

// For when "auto" has found the kind. Throws ConfigError for a key of another kind that has been changed.
void check_keys_suit(const SourceSettings& source, std::string_view kind);

// As TOML. `key` is one of [source].
std::string source_value(const SourceSettings& source, std::string_view key);

}  // namespace feedscope
