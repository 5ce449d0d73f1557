#pragma once
#include <filesystem>
#include <optional>
#include <string>

#include "feedscope/pipeline/pipeline_file.h"
#include "feedscope/pipeline/setting_error.h"

namespace feedscope {

// A pipeline as the text that its author typed. Each change gives a new document, in which comments, order
// and spacing are as they were. A change that cannot be made throws ConfigError with the reason alone.
class PipelineDocument {
public:
    // `text` need not be valid. Without a `file`, relative paths start at the working folder.
    PipelineDocument(std::string text, std::filesystem::path file, std::string name);
    // Only what differs from the defaults.
    explicit PipelineDocument(const Pipeline& pipeline);
    // With the overrides written into the text. Throws as parse_pipeline does.
    static PipelineDocument of_file(const std::string& text, const std::filesystem::path& file,
                                    const Overrides& overrides);

    const std::string& text() const { return text_; }
    const std::filesystem::path& file() const { return file_; }
    const std::string& name() const { return name_; }
    // While the text has a fault, this is what it last stood for, or null.
    const Pipeline* pipeline() const { return pipeline_ ? &*pipeline_ : nullptr; }
    const std::optional<SettingFault>& fault() const { return fault_; }

    PipelineDocument with_text(std::string text) const;
    // As an editor holds it: with \n for every line break.
    std::string plain_text() const;
    PipelineDocument with_plain_text(std::string_view plain) const;

    // As with_overrides. A new source.kind drops the keys of the old one. While the text has a fault, only
    // the setting at fault can be changed.
    PipelineDocument with(const Overrides& assignments) const;
    PipelineDocument with_transform(std::size_t index, const StepSettings& transform) const;
    PipelineDocument without_transform(std::size_t index) const;
    PipelineDocument with_transform_moved(std::size_t from, std::size_t to) const;
    // As it is to be saved in `file`: relative paths lead where they did.
    PipelineDocument moved_to(const std::filesystem::path& file) const;

private:
    void parse();
    void refuse_if_faulty() const;
    void check_transform(std::size_t index) const;
    PipelineDocument with_valid_text(std::string text) const;

    std::string text_;
    std::filesystem::path file_;
    std::string name_;
    std::optional<Pipeline> pipeline_;
    std::optional<SettingFault> fault_;
};

// How a pipeline in `folder` names `path`: relatively if it lies within. `folder` may be empty.
std::string path_as_written(const std::filesystem::path& path, const std::filesystem::path& folder);

}  // namespace feedscope
