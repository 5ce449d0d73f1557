#pragma once
#include <variant>

#include "feedscope/augment/transforms/parameters.h"
#include "feedscope/base/error.h"

namespace feedscope {

// One of the operations that RandAugment and its kin choose among, with its amount.
struct AugmentStep {
    enum class Op : std::uint8_t {
        Identity,
        // These move pixels. A shear is a slope about the top left corner, and a turn is counter-clockwise.
        ShearX,
        ShearY,
        TranslateX,
        TranslateY,
        Rotate,
        // These take a factor.
        Brightness,
        Color,
        Contrast,
        Sharpness,
        Posterize,  // the bits to keep
        Solarize,   // the threshold, in the elements' units
        AutoContrast,
        Equalize,
        Invert,
        SolarizeAdd,
    };
    static constexpr std::size_t kMostPasses = 2;

    Op op = Op::Identity;
    double amount = 0;
    Filter filter = Filter::Nearest;

    bool moves() const { return op >= Op::ShearX && op <= Op::Rotate; }
    bool has_amount() const { return op != Op::Identity && (op < Op::AutoContrast || op > Op::Invert); }
    std::string_view name() const;

    // `as_pillow` also ends a bilinear move at the picture's edge.
    void apply(Canvas& canvas, const Fill& fill = {}, bool as_pillow = false) const;
};

// Such an operation as a transform of its own: solarize, posterize, equalize, autocontrast, invert or
// adjust_sharpness.
template <AugmentStep::Op kOp>
class ToneTransform : public PictureTransform {
public:
    ToneTransform(const StepSettings& settings, const TransformInput& input) : PictureTransform(input) {
        using enum AugmentStep::Op;
        require_grey_or_rgb(input);
        if (kOp == Equalize || kOp == AutoContrast) require_bytes(input);
        for (const auto& [name, values] : settings.parameters) {
            if (name != "p") step_.amount = values[0];
        }
        if (kOp == Solarize && input.dtype != Dtype::UInt8 && step_.amount > 1)
            throw ConfigError("expected a threshold up to 1 for float32, whose white is 1");
    }

    static std::monostate draw(Rng& /*rng*/, Extent /*input*/) { return {}; }
    void apply(std::monostate /*draw*/, Canvas& canvas) const { step_.apply(canvas); }
    static DrawnParameters describe(std::monostate /*draw*/) { return {}; }

private:
    AugmentStep step_{kOp};
};

}  // namespace feedscope
