#pragma once
#include <optional>

#include "feedscope/augment/transforms/parameters.h"

namespace feedscope {

// The picture is sheared along x, then along y, scaled and turned about the centre, and then shifted.
struct AffineMove {
    double angle = 0;  // clockwise; this and the shears are in degrees
    double translate_x = 0;
    double translate_y = 0;
    double scale = 1;
    double shear_x = 0;
    double shear_y = 0;
    std::optional<std::array<double, 2>> centre;  // x, y

    // As torchvision does it to a tensor, or for a cubic to a PIL picture.
    Warp warp(Extent size, Filter filter, const Fill& fill) const;
};

// torchvision's RandomAffine. Draws each member of AffineMove, in order, and then the interpolation.
class RandomAffine : public PictureTransform {
public:
    using Draw = std::pair<AffineMove, Filter>;

    RandomAffine(const StepSettings& settings, const TransformInput& input);

    Draw draw(Rng& rng, Extent input) const;
    void apply(const Draw& draw, Canvas& canvas) const {
        canvas.warp(draw.first.warp(canvas.planes().size, draw.second, fill_));
    }
    DrawnParameters describe(const Draw& draw) const;

private:
    bool only_turns_;  // it is a random_rotation, whose angle is counter-clockwise
    DrawRange degrees_;
    std::array<double, 2> translate_{};  // across, down
    DrawRange scale_{1, 1};
    DrawRange shear_x_{};
    DrawRange shear_y_{};
    Interpolation interpolation_;
    Fill fill_{};
    std::optional<std::array<double, 2>> centre_;
};

}  // namespace feedscope
