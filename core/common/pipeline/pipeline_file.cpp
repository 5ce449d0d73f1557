#include "feedscope/pipeline/pipeline_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "feedscope/base/error.h"
#include "feedscope/base/files.h"
#include "feedscope/base/text.h"
#include "feedscope/base/text_reader.h"
#include "feedscope/pipeline/setting_error.h"
#include "feedscope/pipeline/setting_value.h"
#include "feedscope/pipeline/source_keys.h"
#include "feedscope/pipeline/transform_schema.h"

namespace feedscope {
namespace fs = std::filesystem;
namespace {

constexpr std::string_view kTransform = "transform";
constexpr std::int64_t kLargestFile = 4 * kMiB;

// For a line such as "p = 0,5"; otherwise empty.
std::string_view comma_hint(std::string_view line) {
    constexpr std::string_view kDigits = "0123456789";
    for (std::size_t equals = line.find('='); equals != std::string_view::npos;
         equals = line.find('=', equals + 1)) {
        const std::size_t first = line.find_first_not_of(" \t+-", equals + 1);
        const std::size_t comma = line.find_first_not_of(kDigits, first);
        if (comma != std::string_view::npos && comma > first && line[comma] == ',' &&
            line.find_first_of(kDigits, comma) == comma + 1)
            return "; a number takes a decimal point, not a decimal comma, as in 0.5, and a list takes "
                   "brackets";
    }
    return {};
}

std::string_view hint_for(std::string_view toml, const toml::parse_error& error) {
    if (const std::string_view hint = syntax_hint(toml, error); !hint.empty()) return hint;
    for (toml::source_index line = 1; line < error.source().begin.line && !toml.empty(); ++line)
        toml.remove_prefix(std::min(toml.find('\n'), toml.size() - 1) + 1);
    return comma_hint(toml.substr(0, toml.find('\n')));
}

// The parser goes a call deeper for each part of a dotted key, and has no limit of its own.
toml::table parse_toml(std::string_view text) {
    constexpr std::int64_t kMostDots = 10'000;
    if (const std::int64_t dots = std::count(text.begin(), text.end(), '.'); dots > kMostDots) {
        throw ConfigError(fmt::format("expected at most {} dots in a pipeline, found {}",
                                      format_count(kMostDots), format_count(dots)));
    }
    return toml::parse(text);
}

// Collects the file's keys and then the overrides into a Pipeline.
class PipelineParser {
public:
    PipelineParser(Pipeline start, fs::path file) : file_(std::move(file)), pipeline_(std::move(start)) {}

    Pipeline parse(std::string_view toml, const Overrides& overrides) {
        try {
            read_document(parse_toml(toml));
            from_file_ = false;
            for (const std::string& assignment : overrides) apply(assignment);
            finish();
        } catch (const toml::parse_error& error) {
            move_to(error.source());
            throw blamed(
                fmt::format("this is not valid TOML. {}{}", error.description(), hint_for(toml, error)));
        } catch (const ConfigErrorAt& error) {
            move_to({.begin = {.line = error.line}}, place_.setting);
            throw blamed(error.what());
        } catch (const ConfigError& error) {
            throw blamed(fmt::format("{}{}", error.what(), from_file_ ? "" : comma_hint(place_.text)));
        }
        return pipeline_;
    }

private:
    // What a message blames.
    struct Place {
        std::string text;
        std::int64_t line = 0;
        std::string setting;
    };

    SettingError blamed(std::string reason) const {
        return {place_.text, {place_.setting, place_.line, std::move(reason)}};
    }

    void move_to(const toml::source_region& region, std::string setting = {}) {
        if (!from_file_) return;
        place_ = {fmt::format("{}, line {}", file_.string(), region.begin.line), region.begin.line,
                  std::move(setting)};
    }

    void read_document(const toml::table& document) {
        for (const auto& [name, content] : document) {
            move_to(name.source());
            if (name == kTransform) {
                read_transforms(content);
                continue;
            }
            if (!content.is_table() || !is_table_name(name)) refuse_outside_tables(name);
            for (const auto& [key, value] : *content.as_table()) {
                move_to(key.source());
                assign(find(name, key), value);
            }
        }
    }

    void read_transforms(const toml::node& transforms) {
        const toml::array* list = transforms.as_array();
        if (list == nullptr || !(list->empty() || list->is_array_of_tables())) {
            throw ConfigError("write each transform under [[transform]], with two brackets");
        }
        pipeline_.transform.clear();
        for (const toml::node& entry : *list) {
            const std::string name = fmt::format("{}.{}", kTransform, pipeline_.transform.size());
            const toml::table& keys = *entry.as_table();
            move_to(keys.contains("op") ? keys.get("op")->source() : entry.source(), name);
            if (!keys["op"].is_string())
                throw ConfigError(R"(a transform needs an op, such as op = "horizontal_flip")");
            StepSettings transform{std::string(transform_spec(keys["op"].ref<std::string>()).op)};
            for (const auto& [key, value] : keys) {
                move_to(key.source(), fmt::format("{}.{}", name, key.str()));
                if (key != "op") assign_transform_key(transform, key, value);
            }
            move_to(entry.source(), name);
            pipeline_.transform.push_back(complete_transform(transform));
        }
    }

    void apply(std::string_view assignment) {
        place_ = {fmt::format("--set {}", assignment)};
        const std::size_t equals = assignment.find('=');
        if (equals == std::string_view::npos) throw ConfigError("expected table.key=value");
        const std::string_view name = trimmed(assignment.substr(0, equals));
        const std::string_view text = trimmed(assignment.substr(equals + 1));
        toml::table holder = override_value(text);
        if (name == kTransform) return read_transforms(holder.at("value"));

        const std::size_t dot = name.find('.');
        const std::string_view table = name.substr(0, dot);
        if (dot == std::string_view::npos || !is_table_name(table)) refuse_outside_tables(table);
        if (table == kTransform) return apply_to_transform(name.substr(dot + 1), holder.at("value"));
        const Setting& setting = find(table, name.substr(dot + 1));
        if (takes_only_text(setting) && !holder["value"].is_string()) holder.insert_or_assign("value", text);
        assign(setting, holder.at("value"));
    }

    static toml::table override_value(std::string_view text) {
        try {
            return parse_toml(fmt::format("value = {}", with_bytes_as_characters(text)));
        } catch (const toml::parse_error&) {
            return toml::table{{"value", text}};
        }
    }

    void apply_to_transform(std::string_view index_and_key, const toml::node& value) {
        std::size_t index = pipeline_.transform.size();
        const std::size_t dot = index_and_key.find('.');
        std::from_chars(index_and_key.begin(), index_and_key.end(), index);
        if (dot == std::string_view::npos || index >= pipeline_.transform.size()) {
            throw ConfigError(
                fmt::format("expected transform.INDEX.key, counting from 0; the pipeline has {}",
                            format_counted(std::ssize(pipeline_.transform), "transform")));
        }
        const std::string_view key = index_and_key.substr(dot + 1);
        if (key == "op")
            throw ConfigError("a transform's op cannot change; replace the list with transform=[{op=...}]");
        assign_transform_key(pipeline_.transform[index], key, value);
    }

    void assign(const Setting& setting, const toml::node& value) {
        place_.setting = fmt::format("{}.{}", setting.table, setting.key);
        assign_setting(setting, value, from_file_ ? file_.parent_path() : fs::path());
        if (!setting.source_kinds.empty()) kind_specific_.emplace_back(&setting, place_);
    }

    void finish() {
        const SourceSettings& source = pipeline_.source;
        for (const auto& [setting, place] : kind_specific_) {
            place_ = place;
            check_key_suits(*setting, source.kind);
        }
        place_ = {.text = file_.string(), .setting = "source.path"};
        if (source.path.empty() && source.kind != "synthetic") {
            throw ConfigError(R"(source.path is missing; name the data under [source], as path = "photos")");
        }
        place_.setting = "source.fields";
        if (source.kind == "records" && source.fields.empty())
            throw ConfigError(std::string(kNoRecordFields));
    }

    std::vector<std::string_view> table_names() const {
        std::vector<std::string_view> names{kTransform};
        for (const Setting& setting : settings_) names.push_back(setting.table);
        return names;
    }

    bool is_table_name(std::string_view name) const {
        const auto names = table_names();
        return std::find(names.begin(), names.end(), name) != names.end();
    }

    void refuse_if_elsewhere(std::string_view key) const {
        for (const Setting& setting : settings_) {
            if (setting.key != key) continue;
            throw ConfigError(fmt::format("{0} belongs under [{1}], as {1}.{0}", key, setting.table));
        }
    }

    [[noreturn]] void refuse_outside_tables(std::string_view name) const {
        if (is_table_name(name))
            throw ConfigError(fmt::format("expected the table [{0}], with keys such as {0}.key", name));
        refuse_if_elsewhere(name);
        throw ConfigError(
            fmt::format("unknown table [{}]; did you mean [{}]?", name, nearest_name(name, table_names())));
    }

    const Setting& find(std::string_view table, std::string_view key) const {
        std::vector<std::string_view> keys;
        for (const Setting& setting : settings_) {
            if (setting.table != table) continue;
            if (setting.key == key) return setting;
            keys.push_back(setting.key);
        }
        refuse_if_elsewhere(key);
        throw ConfigError(fmt::format("unknown key \"{}\" in [{}]; did you mean \"{}\"?", key, table,
                                      nearest_name(key, keys)));
    }

    fs::path file_;
    Pipeline pipeline_;
    std::vector<Setting> settings_ = settings_of(pipeline_);
    std::vector<std::pair<const Setting*, Place>> kind_specific_;
    bool from_file_ = true;
    Place place_;
};

}  // namespace

Pipeline parse_pipeline(std::string_view toml, const fs::path& file, const Overrides& overrides) {
    return PipelineParser({.name = file.stem()}, file).parse(toml, overrides);
}

Pipeline with_overrides(const Pipeline& pipeline, const Overrides& overrides) {
    return PipelineParser(pipeline, pipeline.name).parse("", overrides);
}

std::string read_pipeline_text(const fs::path& file) {
    std::error_code unknown_size;
    if (const auto size = static_cast<std::int64_t>(fs::file_size(file, unknown_size)); size > kLargestFile) {
        throw ConfigError(fmt::format("{}: a pipeline is at most {}, and this file is {}", file.string(),
                                      format_bytes(kLargestFile), format_bytes(size)));
    }
    return read_text(file);
}

Pipeline load_pipeline(const fs::path& file, const Overrides& overrides) {
    return parse_pipeline(read_pipeline_text(file), file, overrides);
}

std::string to_toml(Pipeline pipeline) {
    return pipeline_to_toml(std::move(pipeline), Defaults::SpelledOut);
}

}  // namespace feedscope
