#include "feedscope/augment/transforms/affine.h"

#include <fmt/format.h>

#include <cmath>
#include <numbers>

#include "feedscope/pipeline/transform_schema.h"

namespace feedscope {

RandomAffine::RandomAffine(const StepSettings& settings, const TransformInput& input)
    : PictureTransform(input),
      only_turns_(!settings.parameters.contains("shear")),
      degrees_(spread_in(settings, "degrees", 0)),
      interpolation_(settings) {
    if (!input.is_mask) fill_ = fill_in(settings, "fill", input);
    if (number_in(settings, "center") != kOnlyAWord) centre_ = range_in(settings, "center");
    if (only_turns_) return;
    translate_ = range_in(settings, "translate");
    scale_ = range_in(settings, "scale");
    shear_x_ = spread_in(settings, "shear", 0);
    if (const std::vector<double>& shear = settings.parameters.at("shear"); shear.size() == 4)
        shear_y_ = {shear[2], shear[3]};
}

RandomAffine::Draw RandomAffine::draw(Rng& rng, Extent input) const {
    const auto shift = [&](double most) { return std::nearbyint(uniform(rng, {-most, most})) + 0.0; };
    const AffineMove move{.angle = short_uniform(rng, degrees_) * (only_turns_ ? -1 : 1),
                          .translate_x = shift(translate_[0] * input.width),
                          .translate_y = shift(translate_[1] * input.height),
                          .scale = short_uniform(rng, scale_),
                          .shear_x = short_uniform(rng, shear_x_),
                          .shear_y = short_uniform(rng, shear_y_),
                          .centre = centre_};
    return {move, interpolation_.draw(rng)};
}

// A warp needs the way back.
Warp AffineMove::warp(Extent size, Filter filter, const Fill& fill) const {
    constexpr double kDegree = std::numbers::pi / 180;
    const double centre_x = centre ? (*centre)[0] - size.width / 2.0 : 0;
    const double centre_y = centre ? (*centre)[1] - size.height / 2.0 : 0;
    const double cosine = std::cos(angle * kDegree) / scale;
    const double sine = std::sin(angle * kDegree) / scale;
    const double slope_x = std::tan(shear_x * kDegree);
    const double slope_y = std::tan(shear_y * kDegree);

    const std::array row{slope_y * cosine - sine, slope_y * sine + cosine};
    const std::array column{cosine + slope_x * row[0], sine + slope_x * row[1]};
    const auto write = [&](float* line, std::array<double, 2> slopes, double pivot, std::int32_t length) {
        line[0] = static_cast<float>(slopes[0]);
        line[1] = static_cast<float>(slopes[1]);
        line[2] = static_cast<float>((length - 1) / 2.0 + pivot - slopes[0] * (centre_x + translate_x) -
                                     slopes[1] * (centre_y + translate_y));
    };
    using enum Warp::Blend;
    Warp warp{.blend = filter == Filter::Bilinear  ? Bilinear
                       : filter == Filter::Bicubic ? PillowBicubic
                                                   : None,
              .fill = fill};
    write(warp.column, column, centre_x, size.width);
    write(warp.row, row, centre_y, size.height);
    return warp;
}

DrawnParameters RandomAffine::describe(const Draw& draw) const {
    const auto& [move, filter] = draw;
    if (only_turns_) return interpolation_.describe(filter, {{"angle", fmt::to_string(-move.angle)}});
    return interpolation_.describe(filter, {{"angle", fmt::to_string(move.angle)},
                                            {"translate_x", fmt::to_string(move.translate_x)},
                                            {"translate_y", fmt::to_string(move.translate_y)},
                                            {"scale_factor", fmt::to_string(move.scale)},
                                            {"shear_x", fmt::to_string(move.shear_x)},
                                            {"shear_y", fmt::to_string(move.shear_y)}});
}

}  // namespace feedscope
