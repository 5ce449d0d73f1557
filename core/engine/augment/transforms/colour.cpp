#include "feedscope/augment/transforms/colour.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "feedscope/base/error.h"
#include "feedscope/elementwise/arithmetic.h"
#include "feedscope/pipeline/transform_schema.h"

namespace feedscope {
namespace {

using Kind = ColourChange::Kind;

// In the order of Kind.
constexpr std::array kJitterNames{"brightness", "contrast", "saturation", "hue"};

Blur blur_along(bool is_vertical, std::int32_t radius, double sigma) {
    // Further out, a weight is less than float32 can add to the middle's.
    constexpr double kMostSigmas = 6;
    Blur blur{.radius = static_cast<std::int32_t>(std::min<double>(radius, kMostSigmas * sigma)),
              .falloff = static_cast<float>(-0.5 / (sigma * sigma)),
              .is_vertical = is_vertical};
    double total = 1;
    for (std::int32_t distance = 1; distance <= blur.radius; ++distance)
        total += 2 * arithmetic::exp(static_cast<double>(blur.falloff) * distance * distance);
    blur.peak = static_cast<float>(1 / total);
    return blur;
}

float in_elements(double value, const TransformInput& input) {
    return static_cast<float>(input.dtype == Dtype::UInt8 ? 255 * value : value);
}

}  // namespace

ColorJitter::ColorJitter(const StepSettings& settings, const TransformInput& input)
    : PictureTransform(input) {
    require_grey_or_rgb(input);
    for (std::size_t change = 0; change < kChanges; ++change) {
        const auto kind = static_cast<Kind>(change);
        const double neutral = kind == Kind::Hue ? 0 : 1;
        DrawRange& range = ranges_[change] = spread_in(settings, kJitterNames[change], neutral);
        if (kind != Kind::Hue) range[0] = std::max(range[0], 0.0);
        const bool needs_colour = kind == Kind::Saturation || kind == Kind::Hue;
        is_on_[change] = range != DrawRange{neutral, neutral} && (input.channels == 3 || !needs_colour);
    }
}

ColorJitter::Draw ColorJitter::draw(Rng& rng, Extent /*input*/) const {
    Draw draw;
    for (std::size_t last = kChanges - 1; last > 0; --last)
        std::swap(draw.order[last], draw.order[rng.below(last + 1)]);
    for (std::size_t change = 0; change < kChanges; ++change)
        draw.factors[change] = short_uniform(rng, ranges_[change]);
    return draw;
}

void ColorJitter::apply(const Draw& draw, Canvas& canvas) const {
    std::array<ColourChange, kChanges> changes{};
    std::size_t count = 0;
    for (const std::size_t change : draw.order) {
        if (!is_on_[change]) continue;
        const double factor = draw.factors[change];
        changes[count++] = {static_cast<Kind>(change), static_cast<float>(factor),
                            static_cast<float>(1 - factor)};
    }
    canvas.recolour(std::span(changes).first(count), canvas.planes().channels);
}

DrawnParameters ColorJitter::describe(const Draw& draw) const {
    DrawnParameters shown;
    std::vector<std::string_view> order;
    for (const std::size_t change : draw.order) {
        if (!is_on_[change]) continue;
        order.emplace_back(kJitterNames[change]);
        shown.emplace_back(fmt::format("{}_factor", order.back()), fmt::to_string(draw.factors[change]));
    }
    if (order.size() > 1) shown.emplace_back("order", fmt::to_string(fmt::join(order, ", ")));
    return shown;
}

Grayscale::Grayscale(const StepSettings& settings, const TransformInput& input)
    : PictureTransform(input),
      channels_(static_cast<std::int32_t>(number_in(settings, "num_output_channels"))) {
    require_grey_or_rgb(input);
    if (number_in(settings, "p") < 1 && channels_ != input.channels)
        throw ConfigError(
            fmt::format("with p, all rows must keep their {} channels; set num_output_channels = {}",
                        input.channels, input.channels));
}

void Grayscale::apply(std::monostate /*draw*/, Canvas& canvas) const {
    const ColourChange grey{.kind = Kind::Grey};
    canvas.recolour(std::span(&grey, canvas.planes().channels == 1 ? 0 : 1), channels_);
}

GaussianBlur::GaussianBlur(const StepSettings& settings, const TransformInput& input)
    : PictureTransform(input), sigma_(range_in(settings, "sigma")) {
    const auto [width, height] = range_in(settings, "kernel_size");
    radius_ = {static_cast<std::int32_t>(height) / 2, static_cast<std::int32_t>(width) / 2};
}

double GaussianBlur::draw(Rng& rng, Extent input) const {
    if (input.height <= radius_.height || input.width <= radius_.width) {
        throw ConfigError(
            fmt::format("expected a picture of at least {}×{}, found {}×{}; lessen kernel_size, or add a "
                        "resize before it",
                        radius_.height + 1, radius_.width + 1, input.height, input.width));
    }
    return short_uniform(rng, sigma_);
}

void GaussianBlur::apply(double sigma, Canvas& canvas) const {
    canvas.blur(blur_along(true, radius_.height, sigma));
    canvas.blur(blur_along(false, radius_.width, sigma));
}

DrawnParameters GaussianBlur::describe(double sigma) {
    return {{"blur_sigma", fmt::to_string(sigma)}};
}

GaussianNoise::GaussianNoise(const StepSettings& settings, const TransformInput& input)
    : mean_(in_elements(number_in(settings, "mean"), input)),
      sigma_(in_elements(number_in(settings, "sigma"), input)),
      clips_(number_in(settings, "clip") != 0) {}

RandomErasing::RandomErasing(const StepSettings& settings, const TransformInput& input)
    : PictureTransform(input),
      p_(number_in(settings, "p")),
      scale_(range_in(settings, "scale")),
      log_ratio_(range_in(settings, "ratio")),
      is_random_(number_in(settings, "value") == kOnlyAWord) {
    for (double& ratio : log_ratio_) ratio = std::log(ratio);
    if (!is_random_) {
        fill_ = fill_in(settings, "value", input);
    } else if (input.dtype == Dtype::UInt8) {
        throw ConfigError(
            R"(value = "random" writes normal numbers, which uint8 cannot hold; put the transform after normalize)");
    }
}

Erasure RandomErasing::draw(Rng& rng, Extent input) const {
    constexpr int kTries = 10;
    if (!rng.bernoulli(p_)) return {};
    for (int attempt = 0; attempt < kTries; ++attempt) {
        const double area = static_cast<double>(input.height) * input.width * uniform(rng, scale_);
        const double ratio = std::exp(uniform(rng, log_ratio_));
        const double height = std::nearbyint(std::sqrt(area * ratio));
        const double width = std::nearbyint(std::sqrt(area / ratio));
        if (height >= input.height || width >= input.width) continue;
        const Window box =
            random_window(rng, {static_cast<std::int32_t>(height), static_cast<std::int32_t>(width)}, input);
        return {box.top, box.left, box.size.height, box.size.width, fill_, is_random_, random_key(rng)};
    }
    return {};
}

DrawnParameters RandomErasing::describe(const Erasure& erasure) {
    if (erasure.height == 0 || erasure.width == 0) return {{"erased", "no"}};
    DrawnParameters shown = describe_window({erasure.top, erasure.left, {erasure.height, erasure.width}});
    shown.insert(shown.begin(), {"erased", "yes"});
    if (erasure.is_random) shown.emplace_back("noise", describe_key(erasure.key));
    return shown;
}

}  // namespace feedscope
