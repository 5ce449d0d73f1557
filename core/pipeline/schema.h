#pragma once
#include <functional>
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

// One key of the pipeline file, bound to its member of a Pipeline.
struct Setting {
    std::string_view table;
    std::string_view key;
    std::variant<bool*, std::int64_t*, std::uint64_t*, double*, AutoCount*, std::vector<std::int64_t>*,
                 Budget*, std::filesystem::path*, DeviceName, Choice>
        value;
    std::int64_t minimum = 0;  // of a number, or of each number in a list
    std::int64_t maximum = 0;
    std::string_view source_kind;  // if set, the key belongs to that source alone
};

// Every key but the steps', in the order of the file. The result points into `pipeline`.
std::vector<Setting> settings_of(Pipeline& pipeline);

const std::vector<std::string_view>& workload_kinds();
std::string_view name_of(GuardAction action);
std::string_view name_of(LoaderMode mode);
std::string_view name_of(Policy policy);

}  // namespace feedscope
