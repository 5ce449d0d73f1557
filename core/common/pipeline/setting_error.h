#pragma once
#include <cstdint>
#include <string>

#include "feedscope/base/error.h"

namespace feedscope {

// What is wrong with a pipeline, in parts that can be shown at a field or in the text.
struct SettingFault {
    std::string setting;  // "loader.workers", "transform.0.size" or "transform.0"; empty if none is to blame
    std::int64_t line = 0;  // from 1; 0 if no line is to blame
    std::string reason;

    bool operator==(const SettingFault&) const = default;
};

// What parsing a pipeline throws. Its message is the place and the reason.
class SettingError : public ConfigError {
public:
    SettingError(const std::string& place, SettingFault fault)
        : ConfigError(place + ": " + fault.reason), fault_(std::move(fault)) {}

    const SettingFault& fault() const noexcept { return fault_; }

private:
    SettingFault fault_;
};

}  // namespace feedscope
