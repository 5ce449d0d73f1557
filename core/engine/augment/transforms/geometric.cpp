#include "feedscope/augment/transforms/geometric.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "feedscope/base/error.h"
#include "feedscope/pipeline/transform_schema.h"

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
      keeps_ratio_(settings.parameters.at("size").size() == 1),
      longest_(number_in(settings, "max_size")),
      interpolation_(settings) {
    if (longest_ != kOnlyAWord && (!keeps_ratio_ || longest_ <= size_.height))
        throw ConfigError("max_size needs a size of one number, and must be greater than that");
}

Resize::Draw Resize::draw(Rng& rng, Extent input) const {
    Extent size = keeps_ratio_ ? with_short_side(input, size_.height) : size_;
    if (const std::int32_t longer = std::max(size.height, size.width); longer > longest_) {
        const auto shrunk = [&](std::int32_t side) {
            return std::max(1, static_cast<std::int32_t>(longest_ * side / longer));
        };
        size = {shrunk(size.height), shrunk(size.width)};
    }
    return {size, interpolation_.draw(rng)};
}

DrawnParameters Resize::describe(Draw draw) const {
    return interpolation_.describe(draw.second, {{"height", std::to_string(draw.first.height)},
                                                 {"width", std::to_string(draw.first.width)}});
}

CenterCrop::CenterCrop(const StepSettings& settings, const TransformInput& input)
    : PictureTransform(input), size_(size_in(settings)) {}

Window CenterCrop::draw(Rng& /*rng*/, Extent input) const {
    return {centred_start(size_.height, input.height), centred_start(size_.width, input.width), size_};
}

DrawnParameters CenterCrop::describe(Window window) {
    return describe_window(window);
}

Pad::Pad(const StepSettings& settings, const TransformInput& input) : PictureTransform(input) {
    const std::vector<double>& padding = settings.parameters.at("padding");
    const auto side = [&](std::size_t index) {
        return static_cast<std::int32_t>(padding[index % padding.size()]);
    };
    left_ = side(0);
    top_ = side(1);
    added_ = {top_ + side(3), left_ + side(2)};
    padding_.mode = static_cast<Padding::Mode>(static_cast<int>(number_in(settings, "padding_mode")));
    if (!input.is_mask) padding_.fill = fill_in(settings, "fill", input);
}

RandomCrop::RandomCrop(const StepSettings& settings, const TransformInput& input)
    : PictureTransform(input),
      size_(size_in(settings)),
      pad_(settings, input),
      pads_if_needed_(number_in(settings, "pad_if_needed") != 0) {}

RandomCrop::Draw RandomCrop::draw(Rng& rng, Extent input) const {
    Window padded = pad_.draw(rng, input);
    const Extent lack{std::max(size_.height - padded.size.height, 0),
                      std::max(size_.width - padded.size.width, 0)};
    if (lack != Extent{} && !pads_if_needed_) {
        throw ConfigError(fmt::format(
            "expected a picture of at least {}×{}, found {}×{}{}; add padding, or a resize before it",
            size_.height, size_.width, padded.size.height, padded.size.width,
            padded.size == input ? "" : " with its padding"));
    }
    // As in torchvision, each side gets all that is lacking.
    padded = {padded.top - lack.height,
              padded.left - lack.width,
              {padded.size.height + 2 * lack.height, padded.size.width + 2 * lack.width}};
    return {padded, random_window(rng, size_, padded.size)};
}

void RandomCrop::apply(const Draw& draw, Canvas& canvas) const {
    if (pad_.adds_nothing() && !pads_if_needed_) return canvas.crop(draw.crop);
    pad_.apply({draw.padded.top + draw.crop.top, draw.padded.left + draw.crop.left, size_}, canvas);
}

RandomResizedCrop::RandomResizedCrop(const StepSettings& settings, const TransformInput& input)
    : PictureTransform(input),
      size_(size_in(settings)),
      scale_(range_in(settings, "scale")),
      ratio_(range_in(settings, "ratio")),
      log_ratio_{std::log(ratio_[0]), std::log(ratio_[1])},
      interpolation_(settings) {}

Window RandomResizedCrop::draw_window(Rng& rng, Extent input) const {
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

void RandomResizedCrop::apply(const Draw& draw, Canvas& canvas) const {
    canvas.crop(draw.first);
    canvas.resize(size_, draw.second, interpolation_.may_be_cubic());
}

}  // namespace feedscope
