#include "feedscope/augment/normalize_step.h"

#include <fmt/format.h>

#include <algorithm>

#include "feedscope/base/error.h"

namespace feedscope {
namespace {

const std::vector<double>& per_channel(const StepSettings& settings, const char* name,
                                       std::int64_t channels) {
    const std::vector<double>& values = settings.parameters.at(name);
    if (values.size() == 1 || std::ssize(values) == channels) return values;
    throw ConfigError(channels == 1 ? fmt::format("expected one {}, found {}", name, values.size())
                                    : fmt::format("expected one {}, or one for each of {} channels, found {}",
                                                  name, channels, values.size()));
}

}  // namespace

Normalize::Normalize(const StepSettings& settings, const StepInput& input) {
    const std::vector<double>& mean = per_channel(settings, "mean", input.channels);
    const std::vector<double>& deviation = per_channel(settings, "std", input.channels);
    const double white = input.dtype == Dtype::UInt8 ? 255 : 1;
    for (std::size_t i = 0; i < std::max(mean.size(), deviation.size()); ++i) {
        levels_.push_back({.offset = static_cast<float>(white * mean[i % mean.size()]),
                           .scale = static_cast<float>(1 / (white * deviation[i % deviation.size()]))});
    }
}

}  // namespace feedscope
