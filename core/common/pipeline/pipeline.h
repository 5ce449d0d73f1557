#pragma once
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "feedscope/base/units.h"

// The settings of a pipeline file, with their defaults. docs/pipeline.md describes each one.
namespace feedscope {

enum class OnError { Stop, Skip };
enum class LoaderMode { Auto, Resident, Streaming };
enum class OutputDtype { Auto, Float16, BFloat16 };
enum class Policy { NextUse, Fill, Lru };
enum class Keep { Auto, Decoded, Encoded };
enum class GuardAction { Stop, Log, Report };

// Empty means "auto".
using AutoCount = std::optional<std::int64_t>;

// One part of a fixed-length record.
struct RecordField {
    std::string name;
    std::string dtype;
    std::vector<std::int64_t> shape;  // empty for a scalar

    bool operator==(const RecordField&) const = default;
};

struct SourceSettings {
    static constexpr std::string_view kNoLabel = "none";

    std::filesystem::path path;  // absolute once loaded, or a URL
    std::string kind = "auto";
    OnError on_error = OnError::Stop;
    std::int64_t short_side = 0;

    // What is left empty or "auto" below is told from the data, if it has one reading.
    std::filesystem::path masks;
    std::string mask_suffix;
    std::optional<bool> binary_masks;
    bool index_first = false;  // remote shards

    std::string label;  // a column, an array or a shard's member; kNoLabel for none
    // The key `classes` sets one of these, or `classes` below.
    std::vector<std::string> class_names;
    std::filesystem::path classes_of;  // the split that has them

    std::optional<bool> header;
    std::vector<std::string> columns;
    std::filesystem::path pictures;
    std::string missing;  // "skip", "nan" or a number

    std::vector<std::string> arrays;
    std::string channels = "auto";  // where they are stored: "first" or "last"

    // For `tokens` and `text`.
    std::string dtype = "auto";
    std::int64_t length = 256;
    AutoCount vocabulary;

    // For `records` alone.
    std::int64_t header_bytes = 0;
    std::vector<RecordField> fields;

    // For `synthetic` alone.
    std::int64_t samples = 1024;
    std::vector<std::int64_t> shape = {16};
    AutoCount classes;
    double read_ms = 0;
    double decode_ms = 0;
    std::vector<std::int64_t> nan_at;
    bool impure = false;

    bool operator==(const SourceSettings&) const = default;
};

struct LoaderSettings {
    std::int64_t batch_size = 64;
    bool shuffle = true;
    std::optional<bool> drop_last;  // empty means "auto"
    std::int64_t augment = 1;
    AutoCount workers;
    AutoCount prefetch;
    LoaderMode mode = LoaderMode::Auto;
    std::string device = "auto";
    OutputDtype output_dtype = OutputDtype::Auto;
    bool channels_last = false;
    std::int64_t rank = 0;
    std::int64_t world_size = 1;
    AutoCount local_world_size;  // the ranks that share this host

    // An `augment` of 0 counts as 1.
    std::int64_t views() const noexcept { return augment > 1 ? augment : 1; }
    // A fixed order would leave out the same samples in every epoch.
    bool drops_last() const noexcept { return drop_last.value_or(shuffle); }

    bool operator==(const LoaderSettings&) const = default;
};

struct TierSettings {
    // In a loop that is the user's own, whose model we cannot rehearse, "auto" takes far less.
    Budget vram = Budget::automatic(90);
    // All of a process's loaders share these.
    Budget ram = Budget::automatic(50);
    Budget disk = Budget::automatic(10);
    std::filesystem::path disk_dir;
    Policy policy = Policy::NextUse;
    Keep keep = Keep::Auto;

    // For copies of remote shards and arrays, which must leave a kept disk cache room to fill.
    Budget disk_for_downloads() const { return disk_dir.empty() ? disk : disk.half(); }
    bool operator==(const TierSettings&) const = default;
};

struct StepSettings {
    std::string op;
    // A single number is a list of one. complete_transform() checks these and fills in the defaults.
    std::map<std::string, std::vector<double>> parameters;
    std::string field;  // empty: "image", or else the first
    bool enabled = true;
    std::string value;  // the formula of an `expression`

    bool operator==(const StepSettings&) const = default;
};

struct WorkloadSettings {
    std::string kind = "none";
    double step_ms = 10;
    double learning_rate = 0.001;
    double dropout = 0.1;
    AutoCount classes;

    bool operator==(const WorkloadSettings&) const = default;
};

struct GuardSettings {
    GuardAction action = GuardAction::Stop;
    bool finite = true;
    bool divergence = true;
    bool purity = true;
    bool determinism = true;
    bool labels = true;
    double tolerance = 1e-5;  // of `divergence`

    bool operator==(const GuardSettings&) const = default;
};

struct RunSettings {
    std::int64_t epochs = 3;
    std::uint64_t seed = 42;
    std::int64_t steps = 0;
    bool record = true;

    bool operator==(const RunSettings&) const = default;
};

struct Pipeline {
    std::string name;  // the file's or the data's stem; not a setting
    SourceSettings source;
    LoaderSettings loader;
    TierSettings tiers;
    std::vector<StepSettings> transform;
    WorkloadSettings workload;
    GuardSettings guards;
    RunSettings run;

    bool operator==(const Pipeline&) const = default;
};

}  // namespace feedscope
