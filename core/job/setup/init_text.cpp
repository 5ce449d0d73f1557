#include "feedscope/setup/init_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>
#include <sstream>

#include "feedscope/pipeline/pipeline_file.h"
#include "feedscope/source/field_text.h"

namespace feedscope {
namespace fs = std::filesystem;
namespace {

struct Remark {
    std::string_view table;
    std::string_view key;
    std::string_view text;
};

// A key that is listed here is written even with its default.
constexpr auto kRemarks = std::to_array<Remark>({
    {"[source]", "kind", R"("auto" tells it from the data)"},
    {"[source]", "on_error", R"(or "skip": list an unreadable sample and leave it out)"},
    {"[source]", "short_side",
     "shrink pictures to this on decode, so that the tiers hold more; 0 keeps the size"},
    {"[source]", "label", R"(the column or array that is delivered as the label, or "none")"},
    {"[source]", "missing", R"(for an empty cell: "skip" the row, "nan", or a number)"},
    {"[source]", "dtype", "of the tokens, unless the file has a header that says"},
    {"[source]", "length", "of each window; its target is one token later"},
    {"[source]", "vocabulary", "a number makes tokens from there on an error"},
    {"[loader]", "batch_size", "samples in each step"},
    {"[loader]", "shuffle", "a new order each epoch"},
    {"[loader]", "drop_last",
     R"(true leaves out the samples that do not fill a last batch; "auto" does if it shuffles)"},
    {"[loader]", "workers", "or a number of threads"},
    {"[loader]", "device", R"("auto", "cpu", "cuda" or "cuda:1")"},
    {"[tiers]", "vram", R"("auto", a share of what is available, a size such as "512MiB", or 0 for off)"},
    {"[tiers]", "ram", "likewise"},
    {"[tiers]", "disk", "likewise"},
    {"[workload]", "kind",
     R"("none" times the loader alone; "fixed" simulates a step; "mlp", "cnn" and "resnet18" need labels)"},
    {"[guards]", "action", R"(at a NaN, a bad label and the like: "stop", "log" or "report")"},
    {"[run]", "epochs", "the first fills the tiers"},
    {"[run]", "seed", "fixes the order and every draw"},
    {"[[transform]]", "mean", "feedscope check measures your data's own mean and std"},
});

std::string_view remark_on(std::string_view table, std::string_view key) {
    const auto* found = std::find_if(kRemarks.begin(), kRemarks.end(), [&](const Remark& each) {
        return each.table == table && each.key == key;
    });
    return found == kRemarks.end() ? "" : found->text;
}

// Each line of to_toml(), after the heading of its table.
std::vector<std::pair<std::string, std::string>> lines_of(const Pipeline& pipeline) {
    std::vector<std::pair<std::string, std::string>> lines;
    std::istringstream text(to_toml(pipeline));
    for (std::string table, line; std::getline(text, line);) {
        if (line.starts_with('[')) table = line;
        lines.emplace_back(table, line);
    }
    return lines;
}

// A key of one kind of source, which the defaults lack.
bool is_open(const std::string& table, const std::string& line) {
    return table == "[source]" && (line.ends_with(R"( = "")") || line.ends_with(R"( = "auto")"));
}

std::string settings_text(const Pipeline& pipeline, bool has_pictures) {
    const auto usual = lines_of({});
    const std::set defaults(usual.begin(), usual.end());
    std::string text;
    for (const auto& [table, line] : lines_of(pipeline)) {
        const std::size_t equals = line.find(" = ");
        const std::string_view key = std::string_view(line).substr(0, equals);
        const std::string_view remark = key == "short_side" && !has_pictures ? "" : remark_on(table, key);
        if (!remark.empty()) {
            text += fmt::format("{:<22}  # {}\n", line, remark);
        } else if (equals == std::string::npos ||
                   !(defaults.contains({table, line}) || is_open(table, line))) {
            text += line + '\n';
        }
    }
    return text;
}

// Escaped where need be, since a comment takes neither control characters nor bytes that are not UTF-8.
std::string comment(const std::string& text) {
    const std::string escaped = fmt::format("{:?}", text);
    std::string line = "# ";
    for (std::size_t i = 1; i + 1 < escaped.size(); ++i) {
        if (escaped[i] == '\\' && (escaped[i + 1] == '"' || escaped[i + 1] == '\\')) ++i;
        line += escaped[i];
    }
    return line + '\n';
}

std::string description_of(const SampleReader& reader) {
    constexpr std::size_t kMostNames = 10;
    std::vector<std::string> fields;
    for (const Field& field : reader.layout().fields)
        fields.push_back(fmt::format("{} ({})", field.name, type_text(field)));
    const bool is_estimated = reader.is_uncounted();
    std::string text =
        comment(fmt::format("{}{}: {}", is_estimated ? "An estimated " : "",
                            format_counted(is_estimated ? reader.likely_size() : reader.size(), "sample"),
                            fmt::join(fields, ", ")));
    if (std::vector<std::string> names = reader.class_names(); !names.empty()) {
        const std::size_t more = names.size() - std::min(names.size(), kMostNames);
        names.resize(names.size() - more);
        text += comment(fmt::format("Classes, from 0: {}{}", fmt::join(names, ", "),
                                    more > 0 ? fmt::format(" and {} more", more) : ""));
    }
    // A choice without a reason is only its line below.
    for (const SourceChoice& choice : reader.choices()) {
        if (!choice.reason.empty())
            text += comment(choice.key.empty() ? choice.reason : choice.key + ": " + choice.reason);
    }
    for (const std::string& warning : reader.warnings()) text += comment("Warning: " + warning);
    return text;
}

// Relative if it lies in the folder or in its parent, with which it is likely to move.
fs::path as_written(const fs::path& path, const fs::path& folder) {
    if (path.empty() || folder.empty()) return path;
    const fs::path relative = path.lexically_relative(folder);
    const auto ups = std::count(relative.begin(), relative.end(), "..");
    if (relative.empty() || ups > 1 || (ups == 1 && folder.parent_path() == folder.root_path())) return path;
    return *relative.begin() == "~" || relative == "auto" ? "." / relative : relative;
}

}  // namespace

std::string commented_text(Pipeline pipeline, const SampleReader& reader, const fs::path& folder) {
    for (fs::path* path : {&pipeline.source.path, &pipeline.source.masks, &pipeline.source.pictures,
                           &pipeline.source.classes_of, &pipeline.tiers.disk_dir})
        *path = as_written(*path, folder);
    std::string text =
        description_of(reader) + '\n' + settings_text(pipeline, reader.layout().varies_in_size());
    if (pipeline.transform.empty()) {
        text += R"x(
# Transforms run in this order, on the first field unless they name another. For example:
# [[transform]]
# op = "expression"
# value = "log2(x + 1) * 0.5"
)x";
    }
    return text;
}

}  // namespace feedscope
