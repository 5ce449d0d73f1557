#include "feedscope/pipeline/pipeline_form.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <ranges>

#include "feedscope/base/files.h"
#include "feedscope/base/text.h"
#include "feedscope/pipeline/pipeline_document.h"
#include "feedscope/pipeline/setting_value.h"
#include "feedscope/pipeline/source_keys.h"
#include "feedscope/pipeline/transform_schema.h"

namespace feedscope {
namespace fs = std::filesystem;
namespace {

// What the schema does not say of a setting. One that is not listed is rare, and labelled with its key.
struct Wording {
    std::string_view setting;
    bool is_common = false;
    std::string_view hint;
    std::string_view label;
    std::string_view unit;     // a plural where it is counted
    std::string_view nothing;  // what 0, or an empty text, means
};

constexpr std::string_view kBudgetHint =
    "auto; a share of what is available, as 50%; a size, as 2 GiB; or off";
constexpr auto kWordings = std::to_array<Wording>({
    {"source.path", true, "A folder of pictures, a data file, or a URL"},
    {"source.kind", false, "How the data is read; auto tells from the data"},
    {"source.on_error", false, "What an unreadable sample does to the run"},
    {"source.short_side", true, "Shrinks pictures to this on decode, before the tiers", "", "px",
     "as stored"},
    {"source.masks", false, "A folder of segmentation masks with the pictures' stems", "", "", "none"},
    {"source.mask_suffix", false, "What follows a picture's stem in its mask's name", "", "", "auto"},
    {"source.binary_masks", false, "Delivers masks of 0 and 255 as 0 and 1"},
    {"source.index_first", false, "Reads all shards on a server before the first batch"},
    {"source.label", true, "The column, array or member that holds the label, or none", "", "", "auto"},
    {"source.classes", false, "The class names in order, the path of the split that has them, or a count"},
    {"source.header", false, "Whether a row names the columns"},
    {"source.columns", true, "Those to deliver, in order"},
    {"source.pictures", false, "The folder that the table's names or ids refer to", "", "", "auto"},
    {"source.missing", true, "For an empty cell: skip the row, nan, or a number"},
    {"source.arrays", true, "Those to deliver"},
    {"source.channels", false, "Where the stored arrays have them; pictures are delivered with them first"},
    {"source.dtype", true, "Of a token"},
    {"source.length", true, "Of a window"},
    {"source.vocabulary", false, "One more than the largest token, or auto"},
    {"source.header_bytes", true, "Skipped before the first record", "Header", "bytes"},
    {"source.fields", true, "What a record holds, in order"},
    {"source.samples", true},
    {"source.shape", true, "Of one sample"},
    {"source.read_ms", false, "Time that each read takes", "Read time", "ms"},
    {"source.decode_ms", false, "Time that each decode takes", "Decode time", "ms"},
    {"source.nan_at", false, "Samples that get a NaN", "NaN at", "", "none"},
    {"source.impure", false, "Gives another answer each time that a sample is read"},
    {"loader.batch_size", true},
    {"loader.shuffle", false, "A new order each epoch"},
    {"loader.drop_last", false, "Leaves out the samples that do not fill a last batch"},
    {"loader.augment", true, "Views of each sample per epoch", "", "views"},
    {"loader.workers", true, "Threads; auto is one for each core, and more while reads are slow"},
    {"loader.prefetch", true, "Batches in flight, or auto"},
    {"loader.mode", false, "Resident keeps all of the data on the device"},
    {"loader.device", false, "auto, cpu, cuda, cuda:N or emulated"},
    {"loader.output_dtype", false, "Narrows the pictures' float32; auto leaves it", "Output type"},
    {"loader.channels_last", false, "Keeps each pixel's channels together in memory"},
    {"loader.local_world_size", false, "The ranks that share this host, or auto", "Local ranks"},
    {"tiers.vram", true, kBudgetHint, "VRAM", "", "off"},
    {"tiers.ram", true, kBudgetHint, "RAM", "", "off"},
    {"tiers.disk", true, kBudgetHint, "", "", "off"},
    {"tiers.disk_dir", false, "A folder for a disk cache that later runs reuse", "Disk folder", "",
     "temporary"},
    {"tiers.policy", true, "What a full tier evicts; fill never does"},
    {"tiers.keep", false, "Whether RAM and disk keep pixels, or the files as stored"},
    {"workload.kind", true, "What trains on each batch; none runs the loader alone"},
    {"workload.step_ms", true, "The length of a step", "Step time", "ms"},
    {"workload.learning_rate", true, "Of Adam"},
    {"workload.classes", false, "The model's outputs; auto is the source's class count"},
    {"guards.action", true, "What a violation does to the run"},
    {"guards.finite", true, "Finds NaN and Inf"},
    {"guards.divergence", true, "Compares the device's results with a reference"},
    {"guards.purity", true, "Reads samples again, and compares"},
    {"guards.determinism", true, "Computes samples again, and compares"},
    {"guards.labels", true, "Finds labels that the model lacks"},
    {"guards.tolerance", false, "Of divergence"},
    {"run.epochs", true},
    {"run.seed", true, "Fixes the order, every draw and the initial weights"},
    {"run.steps", true, "Ends each epoch after this many steps", "", "per epoch", "all"},
    {"run.record", false, "Off keeps totals and violations, but no steps or views"},
});

Wording wording_of(std::string_view setting) {
    const auto* found = std::find_if(kWordings.begin(), kWordings.end(),
                                     [&](const Wording& wording) { return wording.setting == setting; });
    return found == kWordings.end() ? Wording() : *found;
}

std::string capitalised(std::string_view key) {
    std::string label(key);
    std::replace(label.begin(), label.end(), '_', ' ');
    label[0] = static_cast<char>(std::toupper(label[0]));
    return label;
}

std::string_view singular(std::string_view unit) {
    return unit.size() > 2 && unit.ends_with('s') ? unit.substr(0, unit.size() - 1) : unit;
}

std::string with_unit(const std::string& number, const Wording& wording) {
    if (number == "0" && !wording.nothing.empty()) return std::string(wording.nothing);
    if (wording.unit.empty()) return number;
    return fmt::format("{} {}", number, number == "1" ? singular(wording.unit) : wording.unit);
}

std::string budget_text(const Budget& budget) {
    if (budget.is_off()) return "off";
    std::string text = budget.to_string();
    if (budget.is_automatic() || text.ends_with('%')) return text;
    const std::size_t unit = text.find_first_not_of("0123456789");
    // "1.50 GiB" for "1536MiB", as that is exact.
    std::string rounded = format_bytes(budget.resolve(std::numeric_limits<std::int64_t>::max()));
    if (!rounded.ends_with(text.substr(unit)) && Budget::parse(rounded) == budget) return rounded;
    return text.insert(unit, " ");
}

// Has an overload for each kind of setting that is not shown as its TOML.
struct Describer {
    FormField& field;
    const Setting& setting;
    const Wording& wording;
    const fs::path& folder;
    const LoaderSettings& loader;

    template <class Number>
    void operator()(Number* number) const {
        field.text = with_unit(fmt::format("{}", *number), wording);
    }
    void operator()(bool* flag) const {
        field.kind = FormField::Kind::Flag;
        field.text = *flag ? "true" : "false";
    }
    void operator()(std::optional<bool>* flag) const {
        if (bool in_effect = loader.drops_last(); flag == &loader.drop_last) return (*this)(&in_effect);
        field.kind = FormField::Kind::Choice;
        field.choices = {"auto", "true", "false"};
        field.text = !flag->has_value() ? "auto" : *flag == true ? "true" : "false";
    }
    void operator()(std::int64_t* count) const {
        field.kind = FormField::Kind::Count;
        field.count = *count;
        field.text = with_unit(format_count(static_cast<double>(*count)), wording);
    }
    // One transform below the smallest count is "auto".
    void operator()(AutoCount* count) const {
        const AutoCount value = *count;
        field.kind = FormField::Kind::Count;
        field.count = value.value_or(0);
        field.minimum = 0;
        field.text = value ? format_count(static_cast<double>(*value)) : "auto";
    }
    void operator()(std::vector<std::int64_t>* numbers) const {
        field.text = fmt::to_string(fmt::join(*numbers, ", "));
    }
    void operator()(std::vector<RecordField>* /*fields*/) const {
        field.text = setting_to_toml(setting);
        std::erase(field.text, '\n');
        while (field.text.find("  ") != std::string::npos) field.text.erase(field.text.find("  "), 1);
    }
    void operator()(Budget* budget) const { field.text = budget_text(*budget); }
    void operator()(fs::path* path) const {
        field.kind = FormField::Kind::Path;
        field.text = path_as_written(*path, folder);
        const std::string home = resolve_path("~", {}).string() + "/";
        if (field.text.starts_with(home)) field.text.replace(0, home.size(), "~/");
    }
    void operator()(std::string* name) const { field.text = *name; }
    void operator()(std::vector<std::string>* names) const {
        field.text = names->empty() ? "auto" : setting_to_toml(setting);
    }
    void operator()(Classes classes) const {
        SourceSettings& source = *classes.source;
        if (source.classes_of.empty()) (*this)(&source.class_names);
        if (source.classes) field.text = fmt::to_string(*source.classes);
        if (!source.classes_of.empty()) field.text = path_as_written(source.classes_of, folder);
    }
    void operator()(MissingCells cells) const { field.text = cells.rule->empty() ? "auto" : *cells.rule; }
    void operator()(DeviceName device) const { field.text = *device.name; }
    void operator()(const Choice& choice) const {
        field.kind = FormField::Kind::Choice;
        field.choices.assign(choice.names.begin(), choice.names.end());
        field.text = choice.get();
    }
};

bool applies(const Setting& setting, const Pipeline& pipeline) {
    if (!setting.source_kinds.empty()) return applies_to(setting, pipeline.source);
    if (setting.table != "workload" || setting.key == "kind") return true;
    const std::string& workload = pipeline.workload.kind;
    return setting.key == "step_ms" ? workload == "fixed" : workload != "fixed" && workload != "none";
}

FormField field_of(const Setting& setting, const Setting& fallback, const Pipeline& pipeline,
                   const fs::path& folder) {
    FormField field{.setting = fmt::format("{}.{}", setting.table, setting.key),
                    .minimum = setting.minimum,
                    .maximum = setting.maximum,
                    .applies = applies(setting, pipeline)};
    const Wording wording = wording_of(field.setting);
    field.label = wording.label.empty() ? capitalised(setting.key) : std::string(wording.label);
    field.hint = wording.hint;
    field.placeholder = wording.nothing;
    const bool is_about_files =
        setting.table == "source" && setting.source_kinds.empty() && pipeline.source.kind == "synthetic";
    field.is_rare =
        (!wording.is_common || is_about_files) && setting_to_toml(setting) == setting_to_toml(fallback);
    std::visit(Describer{field, setting, wording, folder, pipeline.loader}, setting.value);
    return field;
}

std::string summary_of(const StepSettings& transform) {
    const TransformSpec& spec = transform_spec(transform.op);
    if (spec.takes_formula) return transform.value;
    if (transform.parameters.contains("size"))
        return fmt::to_string(fmt::join(transform.parameters.at("size"), "×"));
    std::vector<std::string_view> names;
    names.reserve(spec.parameters.size());
    for (const ParameterSpec& parameter : spec.parameters) names.push_back(parameter.name);
    if (names.size() != 1) return fmt::to_string(fmt::join(names, ", "));
    return fmt::format("{} {:g}", names[0], fmt::join(transform.parameters.begin()->second, ", "));
}

FormTransform transform_of(const StepSettings& transform, std::size_t index) {
    FormTransform row{transform.op, summary_of(transform), transform.enabled};
    const auto add = [&](std::string_view key, const std::string& text, std::string hint) {
        row.fields.push_back({.setting = fmt::format("transform.{}.{}", index, key),
                              .label = capitalised(key),
                              .hint = std::move(hint),
                              .text = text});
    };
    const TransformSpec& spec = transform_spec(transform.op);
    for (const ParameterSpec& parameter : spec.parameters) {
        const std::vector<double>& values = transform.parameters.at(std::string(parameter.name));
        add(parameter.name, parameter.to_text(values), capitalised(parameter.expected));
    }
    if (spec.takes_formula) add("value", transform.value, "A formula in x, such as log2(x + 1) * 0.5");
    add("field", transform.field, "The field that the transform changes");
    row.fields.back().placeholder = "image, or the first";
    return row;
}

std::string summary_of(std::string_view table, const Pipeline& pipeline, const FormFindings& findings) {
    if (table == "source") {
        const bool is_made = pipeline.source.kind == "synthetic";
        const std::int64_t samples = is_made ? pipeline.source.samples : findings.samples;
        const std::string& kind = findings.source_kind.empty() ? pipeline.source.kind : findings.source_kind;
        if (samples == 0) return kind == "auto" ? "" : kind;
        return kind + " · " + format_count(static_cast<double>(samples));
    }
    if (table == "loader") {
        return pipeline.loader.mode == LoaderMode::Auto
                   ? "batches of " + format_count(static_cast<double>(pipeline.loader.batch_size))
                   : std::string(name_of(pipeline.loader.mode));
    }
    if (table == "tiers") return std::string(name_of(pipeline.tiers.policy));
    if (table == "workload") return pipeline.workload.kind == "none" ? "loader only" : pipeline.workload.kind;
    if (table == "guards") return std::string(name_of(pipeline.guards.action));
    if (table != "run") return {};
    return fmt::format("{} · seed {}", format_counted(pipeline.run.epochs, "epoch"), pipeline.run.seed);
}

void note_finding(FormField& field, const FormFindings& findings) {
    const std::int64_t found = field.setting == "loader.workers"    ? findings.workers
                               : field.setting == "loader.prefetch" ? findings.prefetch
                                                                    : 0;
    if (found == 0 || field.text != "auto") return;
    field.text = fmt::format("auto (now {})", found);
    field.count = found;
}

std::string as_list(std::string_view typed) {
    return typed.starts_with('[') ? std::string(typed) : fmt::format("[{}]", typed);
}

// A list in brackets stays as it is, so a name may hold a comma.
std::string as_names(std::string_view typed) {
    if (typed.empty() || lower_case(typed) == "auto") return "auto";
    if (typed.starts_with('[')) return std::string(typed);
    std::vector<std::string> names;
    for (const auto name : std::views::split(typed, ','))
        names.push_back(string_to_toml(trimmed({name.begin(), name.end()})));
    return fmt::format("[{}]", fmt::join(names, ", "));
}

std::string as_classes(std::string_view typed, const fs::path& folder) {
    if (typed.empty() || lower_case(typed) == "auto" || typed.find_first_of("[,") != std::string_view::npos)
        return as_names(typed);
    const bool is_count = typed.find_first_not_of("0123456789") == std::string_view::npos;
    return is_count ? std::string(typed) : string_to_toml(resolve_path(typed, folder).string());
}

// "1,024" is a number, but "1,5" stays as it is, to be refused.
std::string without_grouping(std::string text) {
    while (text.size() > 4 && text.find_first_not_of("0123456789,") == std::string::npos) {
        const std::size_t comma = text.find(',');
        if (comma == std::string::npos || (text.size() - comma) % 4 != 0) break;
        text.erase(comma, 1);
    }
    return text;
}

std::string value_for(const Setting& setting, const Wording& wording, std::string_view typed,
                      const fs::path& folder) {
    if (takes_only_text(setting))
        return string_to_toml(typed.empty() ? "" : resolve_path(typed, folder).string());
    if (std::holds_alternative<std::string*>(setting.value)) return string_to_toml(typed);
    if (std::holds_alternative<std::vector<std::string>*>(setting.value)) return as_names(typed);
    if (std::holds_alternative<Classes>(setting.value)) return as_classes(typed, folder);
    if (std::holds_alternative<MissingCells>(setting.value) && typed.empty()) return "auto";
    const std::string lower = lower_case(typed);
    const bool is_nothing = !wording.nothing.empty() && (typed.empty() || lower == wording.nothing);
    if (std::holds_alternative<std::vector<std::int64_t>*>(setting.value))
        return as_list(is_nothing ? "" : typed);
    if (is_nothing) return "0";
    if (std::holds_alternative<AutoCount*>(setting.value) &&
        (typed.empty() || typed == "0" || lower.starts_with("auto")))
        return "auto";
    for (const std::string_view unit : {wording.unit, singular(wording.unit)}) {
        if (!unit.empty() && lower.ends_with(unit))
            typed = trimmed(typed.substr(0, lower.size() - unit.size()));
    }
    if (std::holds_alternative<double*>(setting.value) && typed.starts_with('.'))
        return fmt::format("0{}", typed);
    return std::holds_alternative<double*>(setting.value) ? std::string(typed)
                                                          : without_grouping(std::string(typed));
}

// TOML wants a digit before the point, which people leave out.
std::string transform_value_for(std::string_view setting, std::string_view typed, bool is_formula) {
    if (setting.ends_with(".field") || is_formula) return string_to_toml(typed);
    std::string numbers;
    for (const char each : typed) {
        if (each == '.' && (numbers.empty() || std::isdigit(static_cast<unsigned char>(numbers.back())) == 0))
            numbers += '0';
        numbers += each;
    }
    return numbers.find(',') == std::string::npos ? numbers : as_list(numbers);
}

}  // namespace

std::vector<FormSection> form_of(Pipeline pipeline, const fs::path& folder, const FormFindings& findings) {
    Pipeline defaults;
    const std::vector<Setting> fallbacks = settings_of(defaults);
    std::vector<FormSection> sections;
    const auto begin_section = [&](std::string_view table) {
        sections.push_back({std::string(table), capitalised(table), summary_of(table, pipeline, findings)});
    };
    for (std::size_t index = 0; const Setting& setting : settings_of(pipeline)) {
        if (sections.empty() || sections.back().table != setting.table) {
            if (setting.table == "workload") {
                begin_section("transform");
                for (std::size_t i = 0; i < pipeline.transform.size(); ++i)
                    sections.back().transforms.push_back(transform_of(pipeline.transform[i], i));
            }
            begin_section(setting.table);
        }
        sections.back().fields.push_back(field_of(setting, fallbacks[index++], pipeline, folder));
        note_finding(sections.back().fields.back(), findings);
    }
    for (FormSection& section : sections) {
        std::stable_partition(section.fields.begin(), section.fields.end(),
                              [](const FormField& field) { return wording_of(field.setting).is_common; });
    }
    return sections;
}

Overrides assignments_for(const std::string& setting, std::string_view typed, const Pipeline& pipeline,
                          const fs::path& folder) {
    typed = trimmed(typed);
    // Its box shows what "auto" comes to.
    if (setting == "loader.drop_last" && typed == fmt::to_string(pipeline.loader.drops_last())) return {};
    Pipeline defaults;
    for (const Setting& candidate : settings_of(defaults)) {
        if (setting != fmt::format("{}.{}", candidate.table, candidate.key)) continue;
        Overrides assignments{setting + "=" + value_for(candidate, wording_of(setting), typed, folder)};
        // Neither of the two is valid without the other.
        if (assignments[0] == "source.kind=records" && pipeline.source.fields.empty())
            assignments.emplace_back(R"(source.fields=[{name = "data", dtype = "uint8", shape = [8]}])");
        return assignments;
    }
    bool is_formula = false;
    for (std::size_t index = 0; const StepSettings& transform : pipeline.transform)
        is_formula |= setting == fmt::format("transform.{}.value", index++) &&
                      transform_spec(transform.op).takes_formula;
    return {setting + "=" + transform_value_for(setting, typed, is_formula)};
}

}  // namespace feedscope
