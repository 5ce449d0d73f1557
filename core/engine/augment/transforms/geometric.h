#pragma once
#include "feedscope/augment/transforms/parameters.h"

// The transforms that move pixels, with the meaning that torchvision's transforms.v2 gives them.
// The order of each one's draws is frozen.
namespace feedscope {

// One number is the shorter side, and the longer one is rounded down.
class Resize : public PictureTransform {
public:
    Resize(const StepSettings& settings, const TransformInput& input);

    Extent draw(Rng& rng, Extent input) const;
    static void apply(Extent size, Canvas& canvas) { canvas.resize(size); }
    static DrawnParameters describe(Extent size);

private:
    Extent size_;
    bool keeps_ratio_;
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

// Draws the top, then the left. They count from the padded picture's corner.
class RandomCrop : public PictureTransform {
public:
    RandomCrop(const StepSettings& settings, const TransformInput& input);

    Window draw(Rng& rng, Extent input) const;
    void apply(Window window, Canvas& canvas) const;
    static DrawnParameters describe(Window window);

private:
    Extent size_;
    std::int32_t left_ = 0;
    std::int32_t top_ = 0;
    Extent padding_;  // of both sides together
};

// Draws an area and a ratio until they fit, ten times at most; then the top, then the left.
class RandomResizedCrop : public PictureTransform {
public:
    RandomResizedCrop(const StepSettings& settings, const TransformInput& input);

    Window draw(Rng& rng, Extent input) const;
    void apply(Window window, Canvas& canvas) const;
    static DrawnParameters describe(Window window);

private:
    Window central_window(Extent input) const;

    Extent size_;
    DrawRange scale_;
    DrawRange ratio_;
    DrawRange log_ratio_;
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
