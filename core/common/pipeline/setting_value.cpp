#include "feedscope/pipeline/setting_value.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <limits>
#include <sstream>

#include "feedscope/base/error.h"
#include "feedscope/base/files.h"
#include "feedscope/base/text.h"
#include "feedscope/base/url.h"
#include "feedscope/pipeline/formula.h"
#include "feedscope/pipeline/source_keys.h"
#include "feedscope/pipeline/transform_schema.h"

namespace feedscope {
namespace {

constexpr std::string_view kBackslashHint =
    "; between double quotes a backslash starts an escape, so write a path with / or in single quotes";

std::string shown(const toml::node& node) {
    if (node.is_table()) return "a table";
    std::ostringstream text;
    text << toml::toml_formatter(node, toml::format_flags::allow_unicode_strings);
    return text.str();
}

std::string lower_text(const toml::node& node) {
    return lower_case(trimmed(node.value_or(std::string_view())));
}

bool is_device_name(std::string_view name) {
    constexpr std::string_view kPrefix = "cuda:";
    if (!name.starts_with(kPrefix))
        return name == "auto" || name == "cpu" || name == "cuda" || name == "emulated";
    name.remove_prefix(kPrefix.size());
    return !name.empty() && name.find_first_not_of("0123456789") == std::string_view::npos;
}

void assign_field_key(RecordField& field, std::string_view key, const toml::node& value) {
    const auto refusal = [&](std::string_view expected) {
        return ConfigError(
            fmt::format("source.fields: {}: expected {}, found {}", key, expected, shown(value)));
    };
    if (key == "name" || key == "dtype") {
        if (!value.is_string()) throw refusal("a name in quotes");
        if (key == "name") field.name = value.as_string()->get();
        if (key == "dtype") field.dtype = lower_text(value);
    } else if (key == "shape") {
        const auto add = [&](const toml::node& dim) {
            if (!dim.is_integer()) throw refusal("a list of whole numbers");
            field.shape.push_back(dim.as_integer()->get());
        };
        if (!value.is_array()) return add(value);
        for (const toml::node& dim : *value.as_array()) add(dim);
    } else {
        constexpr std::array<std::string_view, 3> kKeys{"name", "dtype", "shape"};
        throw ConfigError(fmt::format(R"(unknown key "{}" in source.fields; did you mean "{}"?)", key,
                                      nearest_name(key, kKeys)));
    }
}

RecordField field_from(const toml::table& keys, std::span<const RecordField> earlier) {
    RecordField field;
    const toml::node* blamed = &keys;
    try {
        for (const auto& [key, value] : keys) {
            blamed = &value;
            assign_field_key(field, key, value);
        }
        blamed = &keys;
        if (!keys.contains("name") || !keys.contains("dtype"))
            throw ConfigError("source.fields: each field needs a name and a dtype");
        check_record_field(field, earlier);
    } catch (const ConfigError& error) {
        throw ConfigErrorAt(error, blamed->source().begin.line);
    }
    return field;
}

// Has an overload for each kind of setting.
struct Assigner {
    const Setting& setting;
    const toml::node& node;
    const std::filesystem::path& folder;

    [[noreturn]] void refuse(std::string_view expected, std::string_view hint = "") const {
        throw ConfigError(fmt::format("{}.{}: expected {}, found {}{}", setting.table, setting.key, expected,
                                      shown(node), hint));
    }
    std::string range() const { return fmt::format("from {} to {}", setting.minimum, setting.maximum); }
    std::int64_t whole(const toml::node& from, std::string_view expected) const {
        const auto number = from.is_number() ? from.value<std::int64_t>() : std::nullopt;
        if (!number || *number < setting.minimum || *number > setting.maximum) {
            refuse(fmt::format("{} {}", expected, range()));
        }
        return *number;
    }

    void operator()(bool* flag) const {
        if (!node.is_boolean()) refuse("true or false");
        *flag = node.as_boolean()->get();
    }
    void operator()(std::optional<bool>* flag) const {
        if (!node.is_boolean() && lower_text(node) != "auto") refuse(R"(true, false or "auto")");
        *flag = node.value_exact<bool>();
    }
    void operator()(std::int64_t* number) const { *number = whole(node, "a whole number"); }
    void operator()(AutoCount* count) const {
        *count = lower_text(node) == "auto" ? AutoCount() : whole(node, "\"auto\" or a whole number");
    }
    // TOML's integers end at 2^63, so a larger seed is written as a string.
    void operator()(std::uint64_t* seed) const {
        const std::string digits =
            node.is_integer() ? std::to_string(node.as_integer()->get()) : lower_text(node);
        const auto [end, problem] = std::from_chars(digits.data(), digits.data() + digits.size(), *seed);
        if (problem != std::errc() || *end != '\0') refuse("a whole number from 0 to 2^64 - 1");
    }
    void operator()(double* number) const {
        *number = node.value_or(std::numeric_limits<double>::quiet_NaN());
        if (!(*number >= static_cast<double>(setting.minimum) &&
              *number <= static_cast<double>(setting.maximum))) {
            refuse("a number " + range());
        }
    }
    void operator()(std::vector<std::int64_t>* numbers) const {
        constexpr std::string_view kExpected = "a list of whole numbers";
        numbers->clear();
        if (!node.is_array()) return numbers->push_back(whole(node, kExpected));
        for (const toml::node& element : *node.as_array()) numbers->push_back(whole(element, kExpected));
        if (setting.key == "shape" && numbers->size() > kLargestRank) {
            refuse(fmt::format("at most {} dimensions", kLargestRank));
        }
    }
    void operator()(std::vector<RecordField>* fields) const {
        if (!node.is_array_of_tables())
            refuse(R"(a list such as [{name = "label", dtype = "uint8"}], or [[source.fields]] tables)");
        fields->clear();
        for (const toml::node& entry : *node.as_array())
            fields->push_back(field_from(*entry.as_table(), *fields));
    }
    void operator()(Budget* budget) const {
        const TierSettings usual;
        const Budget automatic = setting.key == "vram"  ? usual.vram
                                 : setting.key == "ram" ? usual.ram
                                                        : usual.disk;
        const std::string text = node.is_string() ? lower_text(node) : shown(node);
        const auto parsed = text == "auto" ? automatic : Budget::parse(text);
        if (!parsed) refuse(R"(a share such as "50%", a size such as "512MiB" or "2 GB", or 0 for off)");
        *budget = *parsed;
    }
    void operator()(std::filesystem::path* path) const {
        if (!node.is_string()) refuse("a path in quotes");
        std::string typed = with_bytes_restored(node.as_string()->get());
        std::error_code absent;
        if (!typed.empty() && !is_url(typed) &&
            !std::filesystem::exists(resolve_path(typed, folder), absent)) {
            if (typed.find_first_of("\b\t\n\f\r") != std::string::npos)
                refuse("a path without control characters", kBackslashHint);
            std::replace(typed.begin(), typed.end(), '\\', '/');
            if (typed.find(":/") == 1) refuse("a path on this machine", ", which is on a Windows drive");
        }
        *path = typed.empty() ? std::filesystem::path() : resolve_path(typed, folder);
    }
    // A number is a name too, as of a column without a header.
    void operator()(std::string* name) const {
        if (!node.is_string() && !node.is_integer()) refuse("a name in quotes");
        *name = node.is_string() ? with_bytes_restored(node.as_string()->get()) : shown(node);
    }
    void operator()(std::vector<std::string>* names) const {
        names->clear();
        if (lower_text(node) == "auto") return;
        if (!node.is_array()) return (*this)(&names->emplace_back());
        for (const toml::node& name : *node.as_array())
            Assigner{setting, name, folder}(&names->emplace_back());
        std::vector<std::string> sorted = *names;
        std::ranges::sort(sorted);
        if (const auto twice = std::ranges::adjacent_find(sorted); twice != sorted.end())
            refuse("each name once", fmt::format("; {:?} comes twice", *twice));
    }
    void operator()(Classes classes) const {
        SourceSettings& source = *classes.source;
        source.classes.reset();
        source.class_names.clear();
        source.classes_of.clear();
        if (node.is_array()) return (*this)(&source.class_names);
        if (node.is_string() && lower_text(node) != "auto") return (*this)(&source.classes_of);
        (*this)(&source.classes);
    }
    void operator()(MissingCells cells) const {
        std::string& rule = *cells.rule;
        rule = node.is_number() ? fmt::to_string(node.value_or(0.0)) : lower_text(node);
        if (!node.is_number() && rule != "auto" && rule != "skip" && rule != "nan")
            refuse(R"("skip", "nan" or a number)");
        if (rule == "auto") rule.clear();
    }
    void operator()(DeviceName device) const {
        *device.name = lower_text(node);
        if (!is_device_name(*device.name)) refuse(R"("auto", "cpu", "cuda", "cuda:N" or "emulated")");
    }
    void operator()(const Choice& choice) const {
        const std::string name = lower_text(node);
        const auto found = std::find(choice.names.begin(), choice.names.end(), name);
        if (found == choice.names.end()) {
            refuse(
                fmt::format("one of {}", fmt::join(choice.names, ", ")),
                name.empty() ? "" : fmt::format("; did you mean \"{}\"?", nearest_name(name, choice.names)));
        }
        choice.set(found - choice.names.begin());
    }
};

struct Speller {
    template <class Number>
    std::string operator()(Number* number) const {
        return fmt::format("{}", *number);
    }
    std::string operator()(std::uint64_t* seed) const {
        const std::string digits = std::to_string(*seed);
        return *seed >> 63 != 0 ? string_to_toml(digits) : digits;
    }
    template <class Value>
    std::string operator()(std::optional<Value>* setting) const {
        const std::optional<Value> value = *setting;
        return value ? fmt::to_string(*value) : string_to_toml("auto");
    }
    std::string operator()(std::vector<std::int64_t>* numbers) const {
        return fmt::format("[{}]", fmt::join(*numbers, ", "));
    }
    std::string operator()(std::vector<RecordField>* fields) const {
        std::string text = "[\n";
        for (const RecordField& field : *fields) {
            const std::string shape =
                field.shape.empty() ? "" : fmt::format(", shape = [{}]", fmt::join(field.shape, ", "));
            text += fmt::format("    {{name = {}, dtype = {}{}}},\n", string_to_toml(field.name),
                                string_to_toml(field.dtype), shape);
        }
        return text + "]";
    }
    std::string operator()(Budget* budget) const {
        return budget->is_off() ? "0" : string_to_toml(budget->to_string());
    }
    std::string operator()(std::filesystem::path* path) const { return string_to_toml(path->string()); }
    std::string operator()(std::string* name) const { return string_to_toml(*name); }
    std::string operator()(std::vector<std::string>* names) const {
        std::vector<std::string> quoted(names->size());
        std::ranges::transform(*names, quoted.begin(), string_to_toml);
        return names->empty() ? string_to_toml("auto") : fmt::format("[{}]", fmt::join(quoted, ", "));
    }
    std::string operator()(Classes classes) const {
        SourceSettings& source = *classes.source;
        if (!source.class_names.empty()) return (*this)(&source.class_names);
        return source.classes_of.empty() ? (*this)(&source.classes) : (*this)(&source.classes_of);
    }
    std::string operator()(MissingCells cells) const {
        const std::string& rule = *cells.rule;
        if (rule.empty()) return string_to_toml("auto");
        return rule == "skip" || rule == "nan" ? string_to_toml(rule) : rule;
    }
    std::string operator()(DeviceName device) const { return string_to_toml(*device.name); }
    std::string operator()(const Choice& choice) const { return string_to_toml(choice.get()); }
};

}  // namespace

std::string_view syntax_hint(std::string_view toml, const toml::parse_error& error) {
    for (toml::source_index line = 1; line < error.source().begin.line && !toml.empty(); ++line)
        toml.remove_prefix(std::min(toml.find('\n'), toml.size() - 1) + 1);
    const std::string_view line = trimmed(toml.substr(0, toml.find('\n')));
    constexpr std::array<std::pair<std::string_view, std::string_view>, 5> kHints{{
        {"\r", "; save the file with LF or CR LF line ends, not CR alone"},
        {"```", "; remove the code fence"},
        {"\u00A0", "; the line has a no-break space, so type its spaces again"},
        {"“", "; use straight quotes"},
        {"\\", kBackslashHint},
    }};
    for (const auto& [part, hint] : kHints) {
        if (line.find(part) != std::string_view::npos) return hint;
    }
    return {};
}

void assign_setting(const Setting& setting, const toml::node& value, const std::filesystem::path& folder) {
    std::visit(Assigner{setting, value, folder}, setting.value);
}

void assign_transform_key(StepSettings& transform, std::string_view key, const toml::node& value) {
    const auto refusal = [&](std::string_view expected) {
        return ConfigError(
            fmt::format("{} of {}: expected {}, found {}", key, transform.op, expected, shown(value)));
    };
    if (key == "enabled") {
        if (!value.is_boolean()) throw refusal("true or false");
        transform.enabled = value.as_boolean()->get();
    } else if (key == "field") {
        if (!value.is_string()) throw refusal("a field's name in quotes");
        transform.field = value.as_string()->get();
    } else if (key == "value" && transform_spec(transform.op).takes_formula) {
        if (!value.is_string()) throw refusal(R"x(a formula in quotes, such as "log2(x + 1) * 0.5")x");
        transform.value = value.as_string()->get();
        parse_formula(transform.value);
    } else {
        const ParameterSpec& parameter = transform_spec(transform.op).parameter(key);
        // No parameter accepts a NaN, so it stands in for whatever is not a number.
        const auto number = [&](const toml::node& node) {
            if (node.is_string() || node.is_boolean()) {
                const std::string written = node.is_string() ? fmt::format("\"{}\"", node.ref<std::string>())
                                                             : fmt::to_string(node.ref<bool>());
                for (const ParameterSpec::Word& word : parameter.words) {
                    if (word.toml == lower_case(written)) return word.value;
                }
            }
            return node.value_or(std::numeric_limits<double>::quiet_NaN());
        };
        std::vector<double> numbers;
        if (value.is_array()) {
            for (const toml::node& element : *value.as_array()) numbers.push_back(number(element));
        } else {
            numbers.push_back(number(value));
        }
        if (!parameter.accepts(numbers)) throw refusal(parameter.expected);
        transform.parameters[std::string(key)] = numbers;
    }
}

bool takes_only_text(const Setting& setting) {
    return std::holds_alternative<std::filesystem::path*>(setting.value);
}

std::string setting_to_toml(const Setting& setting) {
    return std::visit(Speller{}, setting.value);
}

std::string string_to_toml(std::string_view text) {
    return shown(toml::value<std::string>(with_bytes_as_characters(text)));
}

std::vector<std::string> transform_assignments(const StepSettings& transform, Defaults defaults) {
    std::vector<std::string> lines{"op = " + string_to_toml(transform.op)};
    for (const auto& [name, values] : transform.parameters) {
        if (defaults == Defaults::LeftOut && values == transform_spec(transform.op).parameter(name).fallback)
            continue;
        lines.push_back(name + " = " + transform_spec(transform.op).parameter(name).to_toml(values));
    }
    if (!transform.value.empty()) lines.push_back("value = " + string_to_toml(transform.value));
    if (!transform.field.empty()) lines.push_back("field = " + string_to_toml(transform.field));
    if (!transform.enabled) lines.emplace_back("enabled = false");
    return lines;
}

std::string pipeline_to_toml(Pipeline pipeline, Defaults defaults) {
    Pipeline unchanged;
    const std::vector<Setting> fallbacks = settings_of(unchanged);
    std::string text;
    std::string_view table;
    for (std::size_t index = 0; const Setting& setting : settings_of(pipeline)) {
        const std::string value = setting_to_toml(setting);
        if (value == setting_to_toml(fallbacks[index++]) && defaults == Defaults::LeftOut) continue;
        if (!applies_to(setting, pipeline.source)) continue;
        if (setting.table != table) text += fmt::format("{}[{}]\n", table.empty() ? "" : "\n", setting.table);
        table = setting.table;
        text += fmt::format("{} = {}\n", setting.key, value);
    }
    for (const StepSettings& transform : pipeline.transform)
        text +=
            fmt::format("\n[[transform]]\n{}\n", fmt::join(transform_assignments(transform, defaults), "\n"));
    return text;
}

}  // namespace feedscope
