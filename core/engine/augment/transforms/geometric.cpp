#include "feedscope/augment/transforms/geometric.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "feedscope/base/error.h"

namespace feedscope {
namespace {

Extent size_in(const StepSettings& settings) {
    const std::vector<double>& size = settings.parameters.at("size");
    return {static_cast<std::int32_t>(size.front()), static_cast<std::int32_t>(size.back())};
}

// As in torchvision: a crop starts at half the spare length, rounded to even; padding is lesser in front.
std::int32_t centred_start(std::int32_t length, std::int32_t within) {
    const std::int32_t spare = within - length;
    return spare < 0 ? spare / 2 : static_cast<std::int32_t>(std::nearbyint(spare / 2.0));
}

}  // namespace

Resize::Resize(const StepSettings& settings, const TransformInput& input)
    : PictureTransform(input),
      size_(size_in(settings)),
      keeps_ratio_(settings.parameters.at("size").size() == 1) {}

Extent Resize::draw(Rng& /*rng*/, Extent input) const {
    return keeps_ratio_ ? with_short_side(input, size_.height) : size_;
}

DrawnParameters Resize::describe(Extent size) {
    return {{"height", std::to_string(size.height)}, {"width", std::to_string(size.width)}};
}

CenterCrop::CenterCrop(const StepSettings& settings, const TransformInput& input)
    : PictureTransform(input), size_(size_in(settings)) {}

Window CenterCrop::draw(Rng& /*rng*/, Extent input) const {
    return {centred_start(size_.height, input.height), centred_start(size_.width, input.width), size_};
}

DrawnParameters CenterCrop::describe(Window window) {
    return describe_window(window);
}

RandomCrop::RandomCrop(const StepSettings& settings, const TransformInput& input)
    : PictureTransform(input), size_(size_in(settings)) {
    const std::vector<double>& padding = settings.parameters.at("padding");
    const auto side = [&](std::size_t index) {
        return static_cast<std::int32_t>(padding[index % padding.size()]);
    };
    left_ = side(0);
    top_ = side(1);
    padding_ = {top_ + side(3), left_ + side(2)};
}

Window RandomCrop::draw(Rng& rng, Extent input) const {
    const Extent padded{input.height + padding_.height, input.width + padding_.width};
    if (padded.height < size_.height || padded.width < size_.width) {
        throw ConfigError(fmt::format(
            "expected a picture of at least {}×{}, found {}×{}{}; add padding, or a resize before it",
            size_.height, size_.width, padded.height, padded.width,
            padded == input ? "" : " with its padding"));
    }
    return random_window(rng, size_, padded);
}

void RandomCrop::apply(Window window, Canvas& canvas) const {
    if (padding_ == Extent{}) {
        canvas.crop(window);
    } else {
        canvas.crop_or_pad({window.top - top_, window.left - left_, window.size});
    }
}

DrawnParameters RandomCrop::describe(Window window) {
    return describe_window(window);
}

RandomResizedCrop::RandomResizedCrop(const StepSettings& settings, const TransformInput& input)
    : PictureTransform(input),
      size_(size_in(settings)),
      scale_(range_in(settings, "scale")),
      ratio_(range_in(settings, "ratio")),
      log_ratio_{std::log(ratio_[0]), std::log(ratio_[1])} {}

Window RandomResizedCrop::draw(Rng& rng, Extent input) const {
    constexpr int kTries = 10;
    for (int attempt = 0; attempt < kTries; ++attempt) {
        const double area = static_cast<double>(input.height) * input.width * uniform(rng, scale_);
        const double ratio = std::exp(uniform(rng, log_ratio_));
        const double height = std::nearbyint(std::sqrt(area / ratio));
        const double width = std::nearbyint(std::sqrt(area * ratio));
        if (height >= 1 && height <= input.height && width >= 1 && width <= input.width) {
            return random_window(rng, {static_cast<std::int32_t>(height), static_cast<std::int32_t>(width)},
                                 input);
        }
    }
    return central_window(input);
}

Window RandomResizedCrop::central_window(Extent input) const {
    const auto whole = [](double length) {
        return std::max(1, static_cast<std::int32_t>(std::nearbyint(length)));
    };
    const double ratio = static_cast<double>(input.width) / input.height;
    Extent size = input;
    if (ratio < ratio_[0]) size.height = whole(input.width / ratio_[0]);
    if (ratio > ratio_[1]) size.width = whole(input.height * ratio_[1]);
    return {(input.height - size.height) / 2, (input.width - size.width) / 2, size};
}

void RandomResizedCrop::apply(Window window, Canvas& canvas) const {
    canvas.crop(window);
    canvas.resize(size_);
}

DrawnParameters RandomResizedCrop::describe(Window window) {
    return describe_window(window);
}

}  // namespace feedscope
