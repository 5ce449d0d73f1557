#pragma once
#include <functional>
#include <span>
#include <string_view>
#include <variant>
#include <vector>

#include "feedscope/pipeline/pipeline.h"

namespace feedscope {

// A setting that holds one of a few names.
struct Choice {
    std::vector<std::string_view> names;
    std::function<std::string_view()> get;
    std::function<void(std::size_t index)> set;
};

struct DeviceName {
    std::string* name;
};

struct Classes {
    SourceSettings* source;
};

struct MissingCells {
    std::string* rule;
};

// One key of the pipeline file, bound to its member of a Pipeline.
struct Setting {
    std::string_view table;
    std::string_view key;
    std::variant<bool*, std::optional<bool>*, std::int64_t*, std::uint64_t*, double*, AutoCount*,
                 std::vector<std::int64_t>*, std::vector<RecordField>*, Budget*, std::filesystem::path*,
                 std::string*, std::vector<std::string>*, DeviceName, Classes, MissingCells, Choice>
        value;
    std::int64_t minimum = 0;  // of a number, or of each number in a list
    std::int64_t maximum = 0;
    std::vector<std::string_view> source_kinds;  // if any, the key is theirs alone; see source_keys.h
};

// Every key but the steps', in the order of the file. The result points into `pipeline`.
std::vector<Setting> settings_of(Pipeline& pipeline);

// Of a shape in a pipeline file.
inline constexpr std::size_t kLargestRank = 16;
// The most fields that a source may declare or find.
inline constexpr std::size_t kMostFields = 256;
inline constexpr std::string_view kNoRecordFields =
    R"(source.fields is missing; say what a record holds, as fields = [{name = "data", dtype = "uint8", )"
    R"(shape = [8]}])";

// Why a dump could not write a field of this name; empty if it could.
std::string_view field_name_fault(std::string_view name);

// Throws ConfigError unless `field` may follow `earlier` in a record.
void check_record_field(const RecordField& field, std::span<const RecordField> earlier);

// The names of core/block's dtypes, which this folder cannot see.
const std::vector<std::string_view>& dtype_names();
const std::vector<std::string_view>& workload_kinds();
std::string_view name_of(GuardAction action);
std::string_view name_of(LoaderMode mode);
std::string_view name_of(Policy policy);
std::string_view name_of(Keep keep);

}  // namespace feedscope
