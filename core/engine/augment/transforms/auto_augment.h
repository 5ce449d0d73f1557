#pragma once
#include "feedscope/augment/transforms/augment_step.h"

// The transforms that draw their operations. The order of each one's draws is frozen.
namespace feedscope {

class StepChooser : public PictureTransform {
public:
    static constexpr std::size_t kMostSteps = 16;
    using Draw = std::array<AugmentStep, kMostSteps>;

    void apply(const Draw& draw, Canvas& canvas) const;
    DrawnParameters describe(const Draw& draw) const;
    std::size_t most_passes() const { return steps_ * AugmentStep::kMostPasses; }

protected:
    StepChooser(const StepSettings& settings, const TransformInput& input, double steps,
                bool as_pillow = false);

    std::size_t steps() const { return steps_; }
    // Draws the interpolation, if the step moves pixels.
    AugmentStep step(Rng& rng, AugmentStep::Op op, double amount) const;

private:
    std::size_t steps_;
    bool as_pillow_;
    Interpolation interpolation_;
    Fill fill_{};
};

// For each step, draws the operation and its sign.
class RandAugment : public StepChooser {
public:
    RandAugment(const StepSettings& settings, const TransformInput& input);
    Draw draw(Rng& rng, Extent input) const;

private:
    double bin_;
    double bins_;
};

// Draws the operation, its bin and its sign.
class TrivialAugmentWide : public StepChooser {
public:
    TrivialAugmentWide(const StepSettings& settings, const TransformInput& input)
        : StepChooser(settings, input, 1), bins_(number_in(settings, "num_magnitude_bins")) {}
    Draw draw(Rng& rng, Extent input) const;

private:
    double bins_;
};

// Draws the sub-policy, and for each of its steps whether it applies and its sign.
class AutoAugment : public StepChooser {
public:
    AutoAugment(const StepSettings& settings, const TransformInput& input)
        : StepChooser(settings, input, 2), policy_(static_cast<std::size_t>(number_in(settings, "policy"))) {}
    Draw draw(Rng& rng, Extent input) const;

private:
    std::size_t policy_;
};

// For each step, draws the operation, whether it applies, its magnitude and its sign.
class TimmRandAugment : public StepChooser {
public:
    TimmRandAugment(const StepSettings& settings, const TransformInput& input);
    Draw draw(Rng& rng, Extent input) const;

private:
    double draw_strength(Rng& rng) const;
    double amount_of(AugmentStep::Op op, double strength, double sign, Extent input) const;

    double magnitude_;
    double deviation_;
    double greatest_;
    double p_;
    bool is_increasing_;
};

}  // namespace feedscope
