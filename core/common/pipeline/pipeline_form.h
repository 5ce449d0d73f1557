#pragma once
#include <optional>
#include <string>
#include <vector>

#include "feedscope/pipeline/pipeline_file.h"

// A pipeline as a person fills it in: every label, value and summary of the window's form.
namespace feedscope {

struct FormField {
    enum class Kind { Text, Count, Flag, Choice, Path };

    std::string setting;  // "loader.workers", "transform.0.size"
    Kind kind = Kind::Text;
    std::string label;
    std::string hint;
    std::string text;         // "3 views"; a flag's is "true" or "false"
    std::string placeholder;  // what an empty text stands for
    std::vector<std::string> choices;
    std::int64_t count = 0;  // where a count's arrows start from
    std::int64_t minimum = 0;
    std::int64_t maximum = 0;
    bool applies = true;   // false for a key of another kind of source or workload
    bool is_rare = false;  // seldom needed, and at its default

    bool operator==(const FormField&) const = default;
};

struct FormTransform {
    std::string op;
    std::string summary;
    bool enabled = true;
    std::vector<FormField> fields;

    bool operator==(const FormTransform&) const = default;
};

struct FormSection {
    std::string table;
    std::string title;
    std::string summary;
    std::vector<FormField> fields;          // the same ones for every pipeline
    std::vector<FormTransform> transforms;  // of `transform` alone
};

// What a run found that the settings leave open. Each is empty or 0 unless it holds for these settings.
struct FormFindings {
    std::string source_kind;
    std::int64_t samples = 0;
    std::int64_t workers = 0;
    std::int64_t prefetch = 0;
};

// `folder` is that of the pipeline's file, or empty.
std::vector<FormSection> form_of(Pipeline pipeline, const std::filesystem::path& folder = {},
                                 const FormFindings& findings = {});

// What typing into a field asks for. It takes what the field shows, such as "3 views", and lists without
// their brackets.
Overrides assignments_for(const std::string& setting, std::string_view typed, const Pipeline& pipeline,
                          const std::filesystem::path& folder);

}  // namespace feedscope
