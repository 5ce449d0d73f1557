#include "feedscope/pipeline/pipeline_document.h"

#include <fmt/format.h>

#include <algorithm>

#include "feedscope/base/files.h"
#include "feedscope/base/text.h"
#include "feedscope/pipeline/setting_value.h"
#include "feedscope/pipeline/source_keys.h"
#include "feedscope/pipeline/toml_text.h"
#include "feedscope/pipeline/transform_schema.h"

namespace feedscope {
namespace fs = std::filesystem;
namespace {

constexpr const char* kTransformKey = "transform";

// As it was typed where that is TOML, and otherwise as a string.
std::string literal_of(std::string_view typed) {
    try {
        const TomlText parsed(fmt::format("value = {}", typed));
        return parsed.spelling(parsed.root().at("value"));
    } catch (const toml::parse_error&) {
        return string_to_toml(typed);
    }
}

void insert_transform(TomlText& text, std::size_t index, const StepSettings& transform) {
    text.insert_entry(kTransformKey, index, transform_assignments(transform, Defaults::LeftOut));
}

void replace_transforms(TomlText& text, const std::string& assignment) {
    const Pipeline holder = with_overrides({.source = {.kind = "synthetic"}}, {assignment});
    while (text.root()[kTransformKey][0]) text.erase_entry(kTransformKey, 0);
    for (std::size_t i = 0; i < holder.transform.size(); ++i) insert_transform(text, i, holder.transform[i]);
}

void set_transform_key(TomlText& text, std::string_view index_and_key, const std::string& value) {
    const std::string transform =
        fmt::format("{}[{}]", kTransformKey, std::stoul(std::string(index_and_key)));
    const std::string_view key = index_and_key.substr(index_and_key.find('.') + 1);
    // Switching a transform off and on again leaves no trace.
    if (key == "enabled" && value == "true") {
        const toml::node* old = text.root().at_path(transform)[key].node();
        if (!old || !text.has_comment_after(*old)) return text.erase(transform, key);
    }
    text.set(transform, key, value);
}

void set_setting(TomlText& text, const Setting& setting, std::string_view typed, const fs::path& folder) {
    std::string value = literal_of(typed);
    if (takes_only_text(setting)) {
        const std::string path = toml::parse("value = " + value)["value"].value_or(std::string(typed));
        value = string_to_toml(path.empty() ? "" : path_as_written(resolve_path(path, {}), folder));
    }
    text.set(std::string(setting.table), setting.key, value);
}

// The assignments name settings and transforms that exist.
std::string spliced(const std::string& original, const Overrides& assignments, const fs::path& folder) {
    TomlText text(original);
    Pipeline defaults;
    const std::vector<Setting> settings = settings_of(defaults);
    for (const std::string& assignment : assignments) {
        const std::size_t equals = assignment.find('=');
        const std::string_view name = trimmed(std::string_view(assignment).substr(0, equals));
        const std::string_view typed = trimmed(std::string_view(assignment).substr(equals + 1));
        if (name == kTransformKey) replace_transforms(text, assignment);
        if (name.starts_with("transform."))
            set_transform_key(text, name.substr(name.find('.') + 1), literal_of(typed));
        for (const Setting& setting : settings) {
            if (name == fmt::format("{}.{}", setting.table, setting.key))
                set_setting(text, setting, typed, folder);
        }
    }
    const std::string kind = lower_case(trimmed(text.root()["source"]["kind"].value_or(std::string_view())));
    for (const Setting& setting : settings) {
        if (!key_suits(setting, kind.empty() ? "auto" : kind)) text.erase("source", setting.key);
    }
    return text.text();
}

// Runs a change, and words its failure for the place where it was asked for.
template <class Change>
PipelineDocument attempt(const Change& change) {
    try {
        return change();
    } catch (const SettingError& error) {
        throw ConfigError(error.fault().reason);
    } catch (const toml::parse_error& error) {
        throw ConfigError(fmt::format("this has to be changed in the text itself. {}", error.description()));
    }
}

}  // namespace

std::string path_as_written(const fs::path& path, const fs::path& folder) {
    const fs::path within = folder.empty() ? fs::path() : path.lexically_relative(folder);
    return within.empty() || *within.begin() == ".." || *within.begin() == "~" ? path : within;
}

PipelineDocument::PipelineDocument(std::string text, fs::path file, std::string name)
    : text_(std::move(text)), file_(std::move(file)), name_(std::move(name)) {
    parse();
}

PipelineDocument::PipelineDocument(const Pipeline& pipeline)
    : text_(pipeline_to_toml(pipeline, Defaults::LeftOut)), name_(pipeline.name), pipeline_(pipeline) {}

PipelineDocument PipelineDocument::of_file(const std::string& text, const fs::path& file,
                                           const Overrides& overrides) {
    parse_pipeline(text, file, overrides);
    return attempt(
        [&] { return PipelineDocument(spliced(text, overrides, file.parent_path()), file, file.stem()); });
}

void PipelineDocument::parse() {
    try {
        pipeline_ = parse_pipeline(text_, file_);
        pipeline_->name = name_;
        fault_.reset();
    } catch (const SettingError& error) {
        fault_ = error.fault();
    }
}

PipelineDocument PipelineDocument::with_text(std::string text) const {
    PipelineDocument changed = *this;
    changed.text_ = std::move(text);
    changed.parse();
    return changed;
}

PipelineDocument PipelineDocument::with_valid_text(std::string text) const {
    PipelineDocument changed = with_text(std::move(text));
    if (changed.fault_) throw ConfigError(changed.fault_->reason);
    return changed;
}

std::string PipelineDocument::plain_text() const {
    std::string plain;
    for (std::size_t at = 0; at < text_.size(); ++at) {
        if (text_.compare(at, 2, "\r\n") != 0) plain += text_[at];
    }
    return plain;
}

// Only the part that differs is taken over, so the other lines keep their line breaks.
PipelineDocument PipelineDocument::with_plain_text(std::string_view plain) const {
    const std::string old = plain_text();
    const auto head = std::mismatch(old.begin(), old.end(), plain.begin(), plain.end()).first - old.begin();
    const auto tail =
        std::mismatch(old.rbegin(), old.rend() - head, plain.rbegin(), plain.rend() - head).first -
        old.rbegin();
    const auto offset = [&](std::ptrdiff_t characters) {
        std::size_t at = 0;
        for (; characters > 0; --characters) at += text_.compare(at, 2, "\r\n") == 0 ? 2 : 1;
        return at;
    };
    const bool has_returns = text_.find("\r\n") != std::string::npos;
    std::string text = text_.substr(0, offset(head));
    for (const char typed : plain.substr(head, plain.size() - head - tail)) {
        if (typed == '\n' && has_returns) text += '\r';
        text += typed;
    }
    return with_text(text + text_.substr(offset(std::ssize(old) - tail)));
}

void PipelineDocument::refuse_if_faulty() const {
    if (!fault_) return;
    throw ConfigError(fault_->line > 0 ? fmt::format("correct line {} of the TOML first", fault_->line)
                                       : "correct the TOML first");
}

void PipelineDocument::check_transform(std::size_t index) const {
    refuse_if_faulty();
    if (!pipeline_ || index >= pipeline_->transform.size())
        throw ConfigError(fmt::format("the pipeline has no transform {}", index));
}

PipelineDocument PipelineDocument::with(const Overrides& assignments) const {
    return attempt([&] {
        if (fault_ && assignments.size() == 1 && assignments[0].starts_with(fault_->setting + "=")) {
            PipelineDocument mended = with_text(spliced(text_, assignments, file_.parent_path()));
            if (mended.fault_ && mended.fault_->setting == fault_->setting)
                throw ConfigError(mended.fault_->reason);
            return mended;
        }
        refuse_if_faulty();
        if (pipeline_ && with_overrides(*pipeline_, assignments) == *pipeline_) return *this;
        return with_valid_text(spliced(text_, assignments, file_.parent_path()));
    });
}

PipelineDocument PipelineDocument::with_transform(std::size_t index, const StepSettings& transform) const {
    index == 0 ? refuse_if_faulty() : check_transform(index - 1);
    return attempt([&] {
        TomlText text(text_);
        insert_transform(text, index, complete_transform(transform));
        return with_valid_text(text.text());
    });
}

PipelineDocument PipelineDocument::without_transform(std::size_t index) const {
    check_transform(index);
    return attempt([&] {
        TomlText text(text_);
        text.erase_entry(kTransformKey, index);
        return with_valid_text(text.text());
    });
}

PipelineDocument PipelineDocument::with_transform_moved(std::size_t from, std::size_t to) const {
    check_transform(std::max(from, to));
    return attempt([&] {
        TomlText text(text_);
        for (std::size_t at = from; at < to; ++at) text.swap_with_next(kTransformKey, at);
        for (std::size_t at = from; at > to; --at) text.swap_with_next(kTransformKey, at - 1);
        return with_valid_text(text.text());
    });
}

PipelineDocument PipelineDocument::moved_to(const fs::path& file) const {
    const fs::path from = file_.parent_path();
    const fs::path to = file.parent_path();
    if (from != to) refuse_if_faulty();
    return attempt([&] {
        PipelineDocument moved = *this;
        moved.file_ = file;
        moved.name_ = file.stem();
        if (from == to) return moved.with_text(text_);

        TomlText text(text_);
        Pipeline defaults;
        for (const Setting& setting : settings_of(defaults)) {
            if (!takes_only_text(setting)) continue;
            const std::string written = text.root()[setting.table][setting.key].value_or(std::string());
            if (written.empty()) continue;
            const fs::path meant = resolve_path(written, from);
            if (meant == resolve_path(written, to)) continue;
            text.set(std::string(setting.table), setting.key, string_to_toml(path_as_written(meant, to)));
        }
        return moved.with_valid_text(text.text());
    });
}

}  // namespace feedscope
