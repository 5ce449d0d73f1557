#include "feedscope/augment/transforms/parameters.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "feedscope/base/error.h"
#include "feedscope/pipeline/transform_schema.h"

namespace feedscope {

PictureTransform::PictureTransform(const TransformInput& input) {
    if (input.rank != 2 && input.rank != 3) {
        throw ConfigError(fmt::format("expected a picture, as H×W or C×H×W, found {}",
                                      format_counted(static_cast<std::int64_t>(input.rank), "dimension")));
    }
}

double number_in(const StepSettings& settings, const char* name) {
    return settings.parameters.at(name).front();
}

DrawRange range_in(const StepSettings& settings, const char* name) {
    const std::vector<double>& range = settings.parameters.at(name);
    return {range.front(), range.back()};
}

DrawRange spread_in(const StepSettings& settings, const char* name, double middle) {
    const std::vector<double>& values = settings.parameters.at(name);
    return values.size() == 1 ? DrawRange{middle - values[0], middle + values[0]}
                              : DrawRange{values[0], values[1]};
}

const std::vector<double>& per_channel(const StepSettings& settings, const char* name,
                                       std::int64_t channels) {
    const std::vector<double>& values = settings.parameters.at(name);
    if (values.size() == 1 || std::ssize(values) == channels) return values;
    throw ConfigError(channels == 1 ? fmt::format("expected one {}, found {}", name, values.size())
                                    : fmt::format("expected one {}, or one for each of {} channels, found {}",
                                                  name, channels, values.size()));
}

Fill fill_in(const StepSettings& settings, const char* name, const TransformInput& input) {
    const std::vector<double>& values = per_channel(settings, name, input.channels);
    Fill fill{.shared = values.size() == 1};
    for (std::size_t i = 0; i < values.size(); ++i) {
        const double value = values[i];
        if (input.dtype == Dtype::UInt8 && (value < 0 || value > 255 || value != std::floor(value))) {
            throw ConfigError(
                fmt::format("expected a whole {} from 0 to 255 for uint8, found {}", name, value));
        }
        fill.values[i] = static_cast<float>(value);
    }
    return fill;
}

void require_grey_or_rgb(const TransformInput& input) {
    if (input.channels == 1 || input.channels == 3) return;
    throw ConfigError(fmt::format("expected 1 or 3 channels, in the order C×H×W, found {}", input.channels));
}

void require_bytes(const TransformInput& input) {
    if (input.dtype == Dtype::UInt8) return;
    throw ConfigError(fmt::format("expected uint8, found {}; put it before normalize or an expression",
                                  name_of(input.dtype)));
}

Filter Interpolation::draw(Rng& rng) const {
    if (given_ == kEitherSmooth) return rng.bernoulli(kCoinToss) ? Filter::Bicubic : Filter::Bilinear;
    return given_ == kBilinear  ? Filter::Bilinear
           : given_ == kBicubic ? Filter::Bicubic
           : given_ == kNearest ? Filter::Nearest
                                : Filter::NearestExact;
}

bool Interpolation::may_be_cubic() const {
    return given_ == kBicubic || given_ == kEitherSmooth;
}

DrawnParameters Interpolation::describe(Filter filter, DrawnParameters shown) const {
    if (given_ == kEitherSmooth)
        shown.emplace_back("interpolation", filter == Filter::Bicubic ? "bicubic" : "bilinear");
    return shown;
}

double uniform(Rng& rng, DrawRange range) {
    return range[0] + (range[1] - range[0]) * rng.f64();
}

double short_uniform(Rng& rng, DrawRange range) {
    constexpr double kFewestValues = 4000;
    constexpr double kFinest = 1e15;
    double per_unit = 1;
    while ((range[1] - range[0]) * per_unit < kFewestValues && per_unit < kFinest) per_unit *= 10;
    // Adding zero turns −0 into 0.
    return std::clamp(std::nearbyint(uniform(rng, range) * per_unit) / per_unit, range[0], range[1]) + 0.0;
}

Window random_window(Rng& rng, Extent size, Extent within) {
    const auto top = static_cast<std::int32_t>(rng.below(within.height - size.height + 1));
    const auto left = static_cast<std::int32_t>(rng.below(within.width - size.width + 1));
    return {top, left, size};
}

NoiseKey random_key(Rng& rng) {
    const std::uint64_t bits = rng.next_u64();
    return {{static_cast<std::uint32_t>(bits >> 32), static_cast<std::uint32_t>(bits)}};
}

DrawnParameters describe_window(Window window) {
    return {{"top", std::to_string(window.top)},
            {"left", std::to_string(window.left)},
            {"height", std::to_string(window.size.height)},
            {"width", std::to_string(window.size.width)}};
}

std::string describe_key(NoiseKey key) {
    return fmt::format("{:08x}{:08x}", key.words[0], key.words[1]);
}

}  // namespace feedscope
