#include "feedscope/pipeline/schema.h"

#include <fmt/format.h>

#include <algorithm>

#include "feedscope/base/error.h"
#include "feedscope/base/text.h"

namespace feedscope {
namespace {

using Names = std::vector<std::string_view>;

// Enumerations are named in the order of their enumerators.
Names action_names() {
    return {"stop", "log", "report"};
}
Names mode_names() {
    return {"auto", "resident", "streaming"};
}
Names keep_names() {
    return {"auto", "decoded", "encoded"};
}
Names policy_names() {
    return {"next-use", "fill", "lru"};
}

template <class Enum>
Choice choice(Enum& value, const Names& names) {
    return {names, [&value, names] { return names[static_cast<std::size_t>(value)]; },
            [&value](std::size_t index) { value = static_cast<Enum>(index); }};
}

Choice choice(std::string& value, const Names& names) {
    return {names, [&value] { return std::string_view(value); },
            [&value, names](std::size_t index) { value = names[index]; }};
}

}  // namespace

std::string_view field_name_fault(std::string_view name) {
    constexpr std::size_t kLongestName = 200;
    if (name.empty() || name.size() > kLongestName) return "a name has 1 to 200 bytes";
    if (name == "keys") return "a dump has a keys.npy of its own";
    if (std::any_of(name.begin(), name.end(), [](unsigned char c) { return c == '/' || c < ' '; }))
        return "it names a dump's file, so it has no slash or control character";
    return {};
}

void check_record_field(const RecordField& field, std::span<const RecordField> earlier) {
    if (earlier.size() >= kMostFields)
        throw ConfigError(fmt::format("source.fields: expected at most {} fields, found more", kMostFields));
    const bool is_repeated = std::any_of(earlier.begin(), earlier.end(),
                                         [&](const RecordField& other) { return other.name == field.name; });
    const std::string_view fault = is_repeated ? "an earlier field has it" : field_name_fault(field.name);
    if (!fault.empty())
        throw ConfigError(
            fmt::format("source.fields: a field cannot have the name {:?}: {}", field.name, fault));

    const Names& dtypes = dtype_names();
    if (std::find(dtypes.begin(), dtypes.end(), field.dtype) == dtypes.end()) {
        throw ConfigError(
            fmt::format(R"(source.fields: dtype of "{}": expected one of {}, found "{}"; did you mean "{}"?)",
                        field.name, fmt::join(dtypes, ", "), field.dtype, nearest_name(field.dtype, dtypes)));
    }
    if (field.shape.size() > kLargestRank) {
        throw ConfigError(
            fmt::format(R"(source.fields: shape of "{}": expected at most {} dimensions, found {})",
                        field.name, kLargestRank, field.shape.size()));
    }
    constexpr std::int64_t kMostElements = std::int64_t{1} << 30;
    std::int64_t elements = 1;
    for (const std::int64_t dim : field.shape) {
        if (dim < 1 || dim > kMostElements / elements) {
            throw ConfigError(
                fmt::format(R"(source.fields: shape of "{}": expected 1 to {} elements, found [{}])",
                            field.name, format_count(kMostElements), fmt::join(field.shape, ", ")));
        }
        elements *= dim;
    }
}

const std::vector<std::string_view>& dtype_names() {
    static const Names names{"float32", "float16", "float64", "bfloat16", "int8",   "int16",
                             "int32",   "int64",   "uint8",   "uint16",   "uint32", "bool"};
    return names;
}

const std::vector<std::string_view>& workload_kinds() {
    static const Names kinds{"none", "fixed", "mlp", "cnn", "resnet18"};
    return kinds;
}

std::string_view name_of(GuardAction action) {
    return action_names()[static_cast<std::size_t>(action)];
}
std::string_view name_of(LoaderMode mode) {
    return mode_names()[static_cast<std::size_t>(mode)];
}
std::string_view name_of(Keep keep) {
    return keep_names()[static_cast<std::size_t>(keep)];
}

std::string_view name_of(Policy policy) {
    return policy_names()[static_cast<std::size_t>(policy)];
}

std::vector<Setting> settings_of(Pipeline& pipeline) {
    constexpr std::int64_t kMillion = 1'000'000;
    constexpr std::int64_t kBillion = 1'000'000'000;
    auto& [name, source, loader, tiers, transform, workload, guards, run] = pipeline;
    return {
        {"source", "path", &source.path},
        {"source", "kind",
         choice(source.kind, {"auto", "images", "idx", "cifar", "arrays", "shards", "table", "tokens", "text",
                              "records", "synthetic"})},
        {"source", "on_error", choice(source.on_error, {"stop", "skip"})},
        {"source", "short_side", &source.short_side, 0, 65535},
        {"source", "masks", &source.masks},
        {"source", "mask_suffix", &source.mask_suffix, 0, 0, {"images", "table"}},
        {"source", "binary_masks", &source.binary_masks, 0, 0, {"images", "table", "shards"}},
        {"source", "index_first", &source.index_first, 0, 0, {"shards"}},
        {"source", "header_bytes", &source.header_bytes, 0, 1000 * kBillion, {"records"}},
        {"source", "fields", &source.fields, 0, 0, {"records"}},
        {"source", "label", &source.label, 0, 0, {"images", "table", "arrays", "shards"}},
        {"source",
         "classes",
         Classes{&source},
         1,
         100'000,
         {"images", "table", "shards", "text", "synthetic"}},
        {"source", "header", &source.header, 0, 0, {"table"}},
        {"source", "columns", &source.columns, 0, 0, {"table", "shards"}},
        {"source", "pictures", &source.pictures, 0, 0, {"table"}},
        {"source", "missing", MissingCells{&source.missing}, 0, 0, {"table"}},
        {"source", "arrays", &source.arrays, 0, 0, {"arrays"}},
        {"source",
         "channels",
         choice(source.channels, {"auto", "first", "last"}),
         0,
         0,
         {"arrays", "shards"}},
        {"source",
         "dtype",
         choice(source.dtype, {"auto", "uint8", "uint16", "uint32", "int16", "int32", "int64"}),
         0,
         0,
         {"tokens"}},
        {"source", "length", &source.length, 1, 16 * kMillion, {"tokens", "text"}},
        {"source", "vocabulary", &source.vocabulary, 1, 1000 * kBillion, {"tokens"}},
        {"source", "samples", &source.samples, 1, kBillion, {"synthetic"}},
        {"source", "shape", &source.shape, 1, kBillion, {"synthetic"}},
        {"source", "read_ms", &source.read_ms, 0, 60'000, {"synthetic"}},
        {"source", "decode_ms", &source.decode_ms, 0, 60'000, {"synthetic"}},
        {"source", "nan_at", &source.nan_at, 0, kBillion, {"synthetic"}},
        {"source", "impure", &source.impure, 0, 0, {"synthetic"}},
        {"loader", "batch_size", &loader.batch_size, 1, kMillion},
        {"loader", "shuffle", &loader.shuffle},
        {"loader", "drop_last", &loader.drop_last},
        {"loader", "augment", &loader.augment, 0, 1024},
        {"loader", "workers", &loader.workers, 1, 1024},
        {"loader", "prefetch", &loader.prefetch, 1, 1024},
        {"loader", "mode", choice(loader.mode, mode_names())},
        {"loader", "device", DeviceName{&loader.device}},
        {"loader", "output_dtype", choice(loader.output_dtype, {"auto", "float16", "bfloat16"})},
        {"loader", "channels_last", &loader.channels_last},
        {"loader", "rank", &loader.rank, 0, kMillion},
        {"loader", "world_size", &loader.world_size, 1, kMillion},
        {"loader", "local_world_size", &loader.local_world_size, 1, kMillion},
        {"tiers", "vram", &tiers.vram},
        {"tiers", "ram", &tiers.ram},
        {"tiers", "disk", &tiers.disk},
        {"tiers", "disk_dir", &tiers.disk_dir},
        {"tiers", "policy", choice(tiers.policy, policy_names())},
        {"tiers", "keep", choice(tiers.keep, keep_names())},
        {"workload", "kind", choice(workload.kind, workload_kinds())},
        {"workload", "step_ms", &workload.step_ms, 0, 60'000},
        {"workload", "learning_rate", &workload.learning_rate, 0, 1000 * kBillion},
        {"workload", "dropout", &workload.dropout, 0, 1},
        {"workload", "classes", &workload.classes, 1, kMillion},
        {"guards", "action", choice(guards.action, action_names())},
        {"guards", "finite", &guards.finite},
        {"guards", "divergence", &guards.divergence},
        {"guards", "purity", &guards.purity},
        {"guards", "determinism", &guards.determinism},
        {"guards", "labels", &guards.labels},
        {"guards", "tolerance", &guards.tolerance, 0, kBillion},
        {"run", "epochs", &run.epochs, 1, kMillion},
        {"run", "seed", &run.seed},
        {"run", "steps", &run.steps, 0, kBillion},
        {"run", "record", &run.record},
    };
}

}  // namespace feedscope
