#include "feedscope/augment/transforms/affine.h"

#include <fmt/format.h>

#include <cmath>
#include <numbers>

#include "feedscope/pipeline/transform_schema.h"

namespace feedscope {

RandomAffine::RandomAffine(const StepSettings& settings, const TransformInput& input)
    : PictureTransform(input),
      degrees_(spread_in(settings, "degrees", 0)),
      translate_(range_in(settings, "translate")),
      scale_(range_in(settings, "scale")),
      shear_x_(spread_in(settings, "shear", 0)),
      bilinear_(number_in(settings, "interpolation") == kBilinear) {
    if (const std::vector<double>& shear = settings.parameters.at("shear"); shear.size() == 4)
        shear_y_ = {shear[2], shear[3]};
    if (!input.is_mask) fill_ = fill_in(settings, "fill", input);
    if (number_in(settings, "center") != kOnlyAWord) centre_ = range_in(settings, "center");
}

RandomAffine::Draw RandomAffine::draw(Rng& rng, Extent input) const {
    const auto shift = [&](double most) {
        return static_cast<std::int32_t>(std::nearbyint(uniform(rng, {-most, most})));
    };
    return {.angle = short_uniform(rng, degrees_),
            .translate_x = shift(translate_[0] * input.width),
            .translate_y = shift(translate_[1] * input.height),
            .scale = short_uniform(rng, scale_),
            .shear_x = short_uniform(rng, shear_x_),
            .shear_y = short_uniform(rng, shear_y_)};
}

// The picture is sheared along x, then along y, scaled and turned about the centre, and then shifted. A
// warp needs the way back.
void RandomAffine::apply(const Draw& draw, Canvas& canvas) const {
    constexpr double kDegree = std::numbers::pi / 180;
    const Extent size = canvas.planes().size;
    const double centre_x = centre_ ? (*centre_)[0] - size.width / 2.0 : 0;
    const double centre_y = centre_ ? (*centre_)[1] - size.height / 2.0 : 0;
    const double cosine = std::cos(draw.angle * kDegree) / draw.scale;
    const double sine = std::sin(draw.angle * kDegree) / draw.scale;
    const double slope_x = std::tan(draw.shear_x * kDegree);
    const double slope_y = std::tan(draw.shear_y * kDegree);

    const std::array row{slope_y * cosine - sine, slope_y * sine + cosine};
    const std::array column{cosine + slope_x * row[0], sine + slope_x * row[1]};
    const auto write = [&](float* line, std::array<double, 2> slopes, double centre, std::int32_t length) {
        line[0] = static_cast<float>(slopes[0]);
        line[1] = static_cast<float>(slopes[1]);
        line[2] = static_cast<float>((length - 1) / 2.0 + centre - slopes[0] * (centre_x + draw.translate_x) -
                                     slopes[1] * (centre_y + draw.translate_y));
    };
    Warp warp{.bilinear = bilinear_, .fill = fill_};
    write(warp.column, column, centre_x, size.width);
    write(warp.row, row, centre_y, size.height);
    canvas.warp(warp);
}

DrawnParameters RandomAffine::describe(const Draw& draw) {
    return {{"angle", fmt::to_string(draw.angle)},
            {"translate_x", fmt::to_string(draw.translate_x)},
            {"translate_y", fmt::to_string(draw.translate_y)},
            {"scale_factor", fmt::to_string(draw.scale)},
            {"shear_x", fmt::to_string(draw.shear_x)},
            {"shear_y", fmt::to_string(draw.shear_y)}};
}

}  // namespace feedscope
