#include "feedscope/augment/transforms/normalize.h"

#include <algorithm>

#include "feedscope/augment/transforms/parameters.h"

namespace feedscope {

Normalize::Normalize(const StepSettings& settings, const TransformInput& input) {
    const std::vector<double>& mean = per_channel(settings, "mean", input.channels);
    const std::vector<double>& deviation = per_channel(settings, "std", input.channels);
    const double white = input.dtype == Dtype::UInt8 ? 255 : 1;
    for (std::size_t i = 0; i < std::max(mean.size(), deviation.size()); ++i) {
        levels_.push_back({.offset = static_cast<float>(white * mean[i % mean.size()]),
                           .scale = static_cast<float>(1 / (white * deviation[i % deviation.size()]))});
    }
}

}  // namespace feedscope
