#pragma once
#include "feedscope/augment/transforms/parameters.h"

// The transforms that move pixels, with the meaning that torchvision's transforms.v2 gives them.
// The order of each one's draws is frozen.
namespace feedscope {

// One number is the shorter side, and the longer one is rounded down.
class Resize : public PictureTransform {
public:
    Resize(const StepSettings& settings, const TransformInput& input);

    using Draw = std::pair<Extent, Filter>;

    Draw draw(Rng& rng, Extent input) const;
    void apply(Draw draw, Canvas& canvas) const {
        canvas.resize(draw.first, draw.second, interpolation_.may_be_cubic());
    }
    DrawnParameters describe(Draw draw) const;

private:
    Extent size_;
    bool keeps_ratio_;
    double longest_;
    Interpolation interpolation_;
};

class CenterCrop : public PictureTransform {
public:
    CenterCrop(const StepSettings& settings, const TransformInput& input);

    Window draw(Rng& rng, Extent input) const;
    static void apply(Window window, Canvas& canvas) { canvas.crop_or_pad(window); }
    static DrawnParameters describe(Window window);

private:
    Extent size_;
};

class Pad : public PictureTransform {
public:
    Pad(const StepSettings& settings, const TransformInput& input);

    // The padded picture, as a window on the input.
    Window draw(Rng& /*rng*/, Extent input) const {
        return {-top_, -left_, {input.height + added_.height, input.width + added_.width}};
    }
    void apply(Window window, Canvas& canvas) const { canvas.crop_or_pad(window, padding_); }
    static DrawnParameters describe(Window /*window*/) { return {}; }
    bool adds_nothing() const { return added_ == Extent{}; }

private:
    std::int32_t left_ = 0;
    std::int32_t top_ = 0;
    Extent added_;  // on both sides together
    Padding padding_{};
};

// Draws the top, then the left. They count from the padded picture's corner.
class RandomCrop : public PictureTransform {
public:
    RandomCrop(const StepSettings& settings, const TransformInput& input);

    struct Draw {
        Window padded;
        Window crop;
    };

    Draw draw(Rng& rng, Extent input) const;
    void apply(const Draw& draw, Canvas& canvas) const;
    static DrawnParameters describe(const Draw& draw) { return describe_window(draw.crop); }

private:
    Extent size_;
    Pad pad_;
    bool pads_if_needed_;
};

// Draws an area and a ratio until they fit, ten times at most; then the top, the left and the interpolation.
class RandomResizedCrop : public PictureTransform {
public:
    RandomResizedCrop(const StepSettings& settings, const TransformInput& input);

    using Draw = std::pair<Window, Filter>;

    Draw draw(Rng& rng, Extent input) const { return {draw_window(rng, input), interpolation_.draw(rng)}; }
    void apply(const Draw& draw, Canvas& canvas) const;
    DrawnParameters describe(const Draw& draw) const {
        return interpolation_.describe(draw.second, describe_window(draw.first));
    }

private:
    Window draw_window(Rng& rng, Extent input) const;
    Window central_window(Extent input) const;

    Extent size_;
    DrawRange scale_;
    DrawRange ratio_;
    DrawRange log_ratio_;
    Interpolation interpolation_;
};

// kFlip is Canvas::flip_columns or flip_rows.
template <void (Canvas::*kFlip)(bool)>
class Flip : public PictureTransform {
public:
    Flip(const StepSettings& settings, const TransformInput& input)
        : PictureTransform(input), p_(number_in(settings, "p")) {}

    bool draw(Rng& rng, Extent /*input*/) const { return rng.bernoulli(p_); }
    static void apply(bool flipped, Canvas& canvas) { (canvas.*kFlip)(flipped); }
    static DrawnParameters describe(bool flipped) { return {{"flipped", flipped ? "yes" : "no"}}; }

private:
    double p_;
};

}  // namespace feedscope
