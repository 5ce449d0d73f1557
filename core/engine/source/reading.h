#pragma once
#include <span>
#include <string>
#include <string_view>

#include "feedscope/pipeline/pipeline.h"
#include "feedscope/source/sample_reader.h"

namespace feedscope {

// A source while it is being opened. Where a key is open and the data has one sensible reading, that is
// taken and written into `settings`. Where it has several, the data is refused with the key that chooses.
struct Reading {
    SourceSettings settings;
    // For a pipeline file that the user will read: what can be left out is, in place of a refusal.
    bool is_draft = false;
    SourceNotes notes;

    // Once the key has its value.
    void chose(const std::string& key, std::string reason = {});
    void note(std::string text) { notes.choices.push_back({.reason = std::move(text)}); }
    void warn(const std::string& text) { notes.warnings.push_back(settings.path.string() + ": " + text); }
    [[noreturn]] void refuse(const std::string& reason) const;

    [[noreturn]] void refuse_labels(std::span<const std::string> possible) const;

    bool wants_label() const { return settings.label != SourceSettings::kNoLabel; }
};

// In quotes and cut short, for a message.
std::string in_quotes(std::string_view cell);
// "a", "b" and 3 more
std::string some_names(std::span<const std::string> names);

}  // namespace feedscope
