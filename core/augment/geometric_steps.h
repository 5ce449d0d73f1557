#pragma once
#include <array>

#include "feedscope/augment/step.h"

// The steps that move pixels, with the meaning that torchvision's transforms.v2 gives them.
// The order of each one's draws is frozen.
namespace feedscope {

// Its constructor throws ConfigError unless the input is a picture.
struct GeometricStep {
    explicit GeometricStep(const StepInput& input);
    static std::span<const Levels> levels() noexcept { return {}; }
};

// One number is the shorter side, and the longer one is rounded down.
class Resize : public GeometricStep {
public:
    Resize(const StepSettings& settings, const StepInput& input);

    Extent draw(Rng& rng, Extent input) const;
    static void apply(Extent size, Canvas& canvas) { canvas.resize(size); }
    static DrawnParameters describe(Extent size);

private:
    Extent size_;
    bool keeps_ratio_;
};

class CenterCrop : public GeometricStep {
public:
    CenterCrop(const StepSettings& settings, const StepInput& input);

    Window draw(Rng& rng, Extent input) const;
    static void apply(Window window, Canvas& canvas) { canvas.crop_or_pad(window); }
    static DrawnParameters describe(Window window);

private:
    Extent size_;
};

// Draws the top, then the left. They count from the padded picture's corner.
class RandomCrop : public GeometricStep {
public:
    RandomCrop(const StepSettings& settings, const StepInput& input);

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
class RandomResizedCrop : public GeometricStep {
public:
    RandomResizedCrop(const StepSettings& settings, const StepInput& input);

    Window draw(Rng& rng, Extent input) const;
    void apply(Window window, Canvas& canvas) const;
    static DrawnParameters describe(Window window);

private:
    Window central_window(Extent input) const;

    Extent size_;
    std::array<double, 2> scale_;
    std::array<double, 2> ratio_;
    std::array<double, 2> log_ratio_;
};

class HorizontalFlip : public GeometricStep {
public:
    HorizontalFlip(const StepSettings& settings, const StepInput& input);

    bool draw(Rng& rng, Extent /*input*/) const { return rng.bernoulli(p_); }
    static void apply(bool flipped, Canvas& canvas) { canvas.flip_columns(flipped); }
    static DrawnParameters describe(bool flipped) { return {{"flipped", flipped ? "yes" : "no"}}; }

private:
    double p_;
};

}  // namespace feedscope
