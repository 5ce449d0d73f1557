#pragma once
#include <optional>

#include "feedscope/augment/transforms/parameters.h"

namespace feedscope {

// torchvision's RandomAffine. Draws each member of Draw, in order.
class RandomAffine : public PictureTransform {
public:
    struct Draw {
        double angle = 0;  // clockwise; this and the shears are in degrees
        std::int32_t translate_x = 0;
        std::int32_t translate_y = 0;
        double scale = 1;
        double shear_x = 0;
        double shear_y = 0;
    };

    RandomAffine(const StepSettings& settings, const TransformInput& input);

    Draw draw(Rng& rng, Extent input) const;
    void apply(const Draw& draw, Canvas& canvas) const;
    static DrawnParameters describe(const Draw& draw);

private:
    DrawRange degrees_;
    std::array<double, 2> translate_;  // across, down
    DrawRange scale_;
    DrawRange shear_x_;
    DrawRange shear_y_{};
    bool bilinear_;
    Fill fill_{};
    std::optional<std::array<double, 2>> centre_;  // x, y
};

}  // namespace feedscope
