#pragma once
#include <variant>

#include "feedscope/augment/transforms/parameters.h"

// The transforms that change pixels where they are, with the meaning that torchvision's transforms.v2 gives
// them. The order of each one's draws is frozen.
namespace feedscope {

// Draws an order for the four changes, then a factor for each in the order of ColourChange::Kind. One that
// is off is drawn too, which leaves the others' draws alone.
class ColorJitter : public PictureTransform {
public:
    static constexpr std::size_t kChanges = 4;

    struct Draw {
        std::array<std::size_t, kChanges> order{0, 1, 2, 3};
        std::array<double, kChanges> factors{};
    };

    ColorJitter(const StepSettings& settings, const TransformInput& input);

    Draw draw(Rng& rng, Extent input) const;
    void apply(const Draw& draw, Canvas& canvas) const;
    DrawnParameters describe(const Draw& draw) const;

private:
    std::array<DrawRange, kChanges> ranges_{};
    std::array<bool, kChanges> is_on_{};
};

class Grayscale : public PictureTransform {
public:
    Grayscale(const StepSettings& settings, const TransformInput& input);

    static std::monostate draw(Rng& /*rng*/, Extent /*input*/) { return {}; }
    void apply(std::monostate /*draw*/, Canvas& canvas) const;
    static DrawnParameters describe(std::monostate /*draw*/) { return {}; }
    std::int32_t output_channels() const noexcept { return channels_; }

private:
    std::int32_t channels_;
};

// Draws one sigma for both axes.
class GaussianBlur : public PictureTransform {
public:
    GaussianBlur(const StepSettings& settings, const TransformInput& input);

    double draw(Rng& rng, Extent input) const;
    void apply(double sigma, Canvas& canvas) const;
    static DrawnParameters describe(double sigma);

private:
    Extent radius_;
    DrawRange sigma_;
};

// Draws the key of its noise. It takes an array of any shape.
class GaussianNoise {
public:
    GaussianNoise(const StepSettings& settings, const TransformInput& input);

    Noise draw(Rng& rng, Extent /*input*/) const { return {random_key(rng), mean_, sigma_, clips_}; }
    static void apply(const Noise& noise, Canvas& canvas) { canvas.add_noise(noise); }
    static DrawnParameters describe(const Noise& noise) { return {{"noise", describe_key(noise.key)}}; }
    static std::span<const Levels> levels() noexcept { return {}; }

private:
    float mean_;
    float sigma_;
    bool clips_;
};

// Draws bernoulli(p); an area and a ratio until they fit, ten times at most; the top, the left and a key.
class RandomErasing : public PictureTransform {
public:
    RandomErasing(const StepSettings& settings, const TransformInput& input);

    Erasure draw(Rng& rng, Extent input) const;
    static void apply(const Erasure& erasure, Canvas& canvas) { canvas.erase(erasure); }
    static DrawnParameters describe(const Erasure& erasure);

private:
    double p_;
    DrawRange scale_;
    DrawRange log_ratio_;
    bool is_random_;
    Fill fill_{};
};

}  // namespace feedscope
